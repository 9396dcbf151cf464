import { MessageSquareText } from "lucide-react";
import { use } from "react";
import { graphql, type Schema } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { useTraffic } from "../api/live";
import { ViewerContext } from "../api/viewer";
import { APPLY_CHANGES, PREVIEW } from "../changes/sharing";
import { CHAT, DELETE_CHAT, type Chat } from "../chats/chat";
import { Composer, removeSentText } from "../conversation/Composer";
import { RunningTurns } from "../conversation/RunningTurns";
import { Timeline } from "../conversation/Timeline";
import type { Agent } from "../domain/names";
import { DROP_REASONS } from "../domain/vocabulary";
import { useIdempotencyKey } from "../forms/idempotency";
import { useStoredState } from "../forms/storage";
import { DeleteButton } from "../isolation/DeleteButton";
import { Findings } from "../isolation/Findings";
import { RunReport, TURN } from "../sessions/Turns";
import { ActionButton, Copyable } from "../ui/Button";
import { Callout } from "../ui/display";
import { Await, Empty } from "../ui/states";

const SEND = graphql(`
  mutation SendTestMessage($input: MessageInput!) {
    routeMessage(input: $input) {
      outcome
    }
  }
`);

const PROGRESS = graphql(
  `
    query TestChatProgress($chat: String!) {
      messages(first: 1, filter: { chat: $chat }) {
        nodes {
          reason
          decisions {
            verdict
            explanation
          }
          answers {
            progress
            explanation
            turn {
              ...Run
            }
          }
        }
      }
    }
  `,
  [TURN],
);

const SENDER = "operator";

/** The sender is admitted and not trusted, so that a test never reads or writes the agent's shared memory. */
const planTestChat = (agent: Agent, chat: string): Schema<"ChangeInput">[] => [
  {
    createMessagingGroup: {
      chat,
      name: `Test chat with ${agent.slug}`,
      isGroup: false,
      senderPolicy: "STRICT",
      streaming: false,
    },
  },
  { setChatSender: { chat, sender: `dashboard:${SENDER}`, standing: "ADMITTED" } },
  { createWiring: { chat, agent: agent.slug, triggerRules: { engage: "ALWAYS" } } },
];

function Introduction({ agent, address }: { agent: Agent; address: string }) {
  const request = useRequest();
  const changes = planTestChat(agent, address);
  const { data, error } = useData(PREVIEW, { changes });
  const preview = data?.previewChanges;
  const start = (
    <ActionButton
      kind="primary"
      disabled={!preview}
      done="Started"
      run={() => request(APPLY_CHANGES, { changes, fingerprint: preview?.fingerprint })}
    >
      Start a test chat
    </ActionButton>
  );
  return (
    <div className="padded narrow stack">
      <Empty icon={MessageSquareText} title={`Talk to ${agent.name} without a platform`} action={start}>
        This wires the chat {address} to the agent. It has its own session, and no access to the agent's shared memory.
      </Empty>
      {error && <Callout tone="bad">{error.message}</Callout>}
      {preview && <Findings findings={preview.findingsAdded} />}
    </div>
  );
}

/** Explains why the last message has no reply yet. */
function Progress({ agent, chat }: { agent: Agent; chat: Chat }) {
  const [message] = useData(PROGRESS, { chat: chat.jid }).data?.messages.nodes ?? [];
  const [answer] = message?.answers ?? [];
  const [decision] = message?.decisions ?? [];
  if (!message || answer?.progress === "SENT") return null;
  if (answer?.progress === "WAITING" && answer.turn?.status === "COMPLETED") return null;
  if (decision?.verdict === "COMMAND" || decision?.verdict === "RESET") return null;
  return (
    <Callout tone={answer?.progress === "STUCK" ? "bad" : "neutral"}>
      {answer?.explanation ?? decision?.explanation ?? (message.reason && DROP_REASONS[message.reason])}
      {answer?.turn && <RunReport turn={answer.turn} />}
      {answer && !answer.turn && <Copyable what="the command" text={`patchbay run --agent ${agent.slug} -- COMMAND`} />}
    </Callout>
  );
}

function Conversation({ agent, chat }: { agent: Agent; chat: Chat }) {
  const request = useRequest();
  const [text = "", updateText] = useStoredState<string>(`${chat.id} test message`);
  const idempotency = useIdempotencyKey(`${chat.id} test message`);
  const { name: senderName } = use(ViewerContext);
  useTraffic(1);

  async function send() {
    await request(SEND, {
      input: { chat: chat.jid, sender: SENDER, senderName, text, externalId: idempotency.getKey(text) },
    });
    idempotency.reset();
    updateText((current = "") => removeSentText(current, text));
  }

  return (
    <section className="conversation filling" aria-label="Conversation">
      <div className="history" tabIndex={0}>
        <div className="stack">
          <Timeline chat={chat} empty={<Empty icon={MessageSquareText} title="Write the first message" />} />
          <RunningTurns chat={chat}>
            <Progress agent={agent} chat={chat} />
          </RunningTurns>
        </div>
      </div>
      <Composer
        label="Your message"
        placeholder={`Write to ${agent.name}`}
        value={text}
        onChange={(next) => updateText(() => next)}
        canSend={!!text.trim()}
        send={send}
      >
        <span className="hint grow">/new starts a new session.</span>
        <DeleteButton
          what="test chat"
          change={{ deleteMessagingGroup: { chat: chat.jid } }}
          run={() => request(DELETE_CHAT, { chat: chat.jid })}
        >
          The agent stays.
        </DeleteButton>
      </Composer>
    </section>
  );
}

/** A chat with `agent` on the platform `dashboard`. Its messages are routed like any others. */
export function TestChat({ agent }: { agent: Agent }) {
  const address = `dashboard:${agent.slug}`;
  return (
    <Await loaded={useData(CHAT, { chat: address })}>
      {({ chat }) =>
        chat ? <Conversation agent={agent} chat={chat} /> : <Introduction agent={agent} address={address} />
      }
    </Await>
  );
}
