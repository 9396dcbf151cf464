import { RefreshCw } from "lucide-react";
import { graphql, type ResultOf } from "../api/graphql";
import { useData } from "../api/hooks";
import { useTraffic } from "../api/live";
import { CHAT_REF, DECISION } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { ChatLink } from "../domain/names";
import { LinkButton } from "../ui/Button";
import { Card, Facts, Time } from "../ui/display";
import { Page } from "../ui/Page";
import { Await, Missing } from "../ui/states";
import { ANSWER } from "./Answers";
import { Explanation } from "./Explanation";
import { trialPath } from "./trial";
import { WithoutText } from "./WithoutText";

const MESSAGE = graphql(
  `
    query Message($id: ID!) {
      message(id: $id) {
        chat
        account
        threadId
        threadRoot
        sender
        senderName
        senderRoles
        space
        text
        isMention
        isGroup
        isBot
        contextOnly
        receivedAt
        outcome
        reason
        decisions {
          ...Verdict
        }
        answers {
          ...AnswerRow
        }
        messagingGroup {
          ...ChatRef
        }
      }
    }
  `,
  [DECISION, ANSWER, CHAT_REF],
);

function Judged({ message }: { message: NonNullable<ResultOf<typeof MESSAGE>["message"]> }) {
  const chat = message.messagingGroup ?? { jid: message.chat, account: message.account };
  const marks = [
    message.isMention && "mentions the bot",
    message.isBot && "from a bot",
    message.contextOnly && "context only",
  ];
  return (
    <div className="padded split aside-left">
      <Card title="Message">
        <div className="code-block">
          <MessageText text={message.text} />
        </div>
        <Facts
          facts={{
            Chat: message.messagingGroup ? <ChatLink chat={chat} /> : message.chat,
            Sender: [message.senderName, message.sender].filter(Boolean).join(" · "),
            Thread: message.threadId,
            Marks: marks.filter(Boolean).join(", "),
            Received: <Time at={message.receivedAt} />,
          }}
        />
      </Card>
      <Explanation result={message} chat={chat} sender={message.sender} answers={message.answers} />
    </div>
  );
}

export function PastMessage({ id }: { id: string }) {
  useTraffic();
  const loaded = useData(MESSAGE, { id });
  const message = loaded.data?.message;
  const again =
    message &&
    (message.text === null ? (
      <WithoutText id={id} message={message} />
    ) : (
      <LinkButton
        icon={RefreshCw}
        href={trialPath({ ...message, isAnonymous: !message.sender })}
        state={{ text: message.text }}
      >
        What would happen now?
      </LinkButton>
    ));
  return (
    <Page title={`Message ${id}`} parent={{ title: "Why?", href: "/why" }} actions={again}>
      <Await loaded={loaded}>
        {({ message }) => (message ? <Judged message={message} /> : <Missing what="message" />)}
      </Await>
    </Page>
  );
}
