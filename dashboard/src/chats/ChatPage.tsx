import { CircleHelp, Inbox, Waypoints } from "lucide-react";
import { Link, useLocation } from "wouter";
import { MessageFilters, useMessageFilter } from "../activity/MessageFilters";
import { MessagesTable } from "../activity/MessagesTable";
import { useData, useRequest } from "../api/hooks";
import { ConnectButton } from "../connect/ConnectButton";
import { AgentLink, chatTitle } from "../domain/names";
import { paths, withQuery, type ChatKey } from "../domain/paths";
import { DeleteButton } from "../isolation/DeleteButton";
import { FindingsCard } from "../isolation/Findings";
import { SessionsTable } from "../sessions/SessionsTable";
import { LinkButton } from "../ui/Button";
import { Callout, Card, Time } from "../ui/display";
import { Page } from "../ui/Page";
import { Await, Missing } from "../ui/states";
import { WiringsTable } from "../wirings/WiringsTable";
import { Aliases } from "./Aliases";
import { CHAT, chatArguments, DELETE_CHAT, type Chat } from "./chat";
import { ChatBadges } from "./ChatBadges";
import { ChatForm } from "./ChatForm";
import { Senders } from "./Senders";
import { TakeOverButton } from "./TakeOver";

function Overview({ chat }: { chat: Chat }) {
  return (
    <div className="padded stack">
      {chat.paused && (
        <Callout tone="warn">
          <strong>
            A person has taken this chat over
            {chat.pausedUntil ? (
              <>
                . It resumes <Time at={chat.pausedUntil} />.
              </>
            ) : (
              "."
            )}
          </strong>
          {chat.pauseReason}
        </Callout>
      )}
      <Card flush title="Wirings" actions={<ConnectButton chat={chat} kind="plain" label="Wire to an agent" />}>
        {chat.routingRule ? (
          <div className="card-body row wrap">
            <AgentLink agent={chat.routingRule.agentGroup} />
            <p className="hint grow headline">
              This chat has no wiring, so a {!chat.routingRule.enabled && "disabled "}
              <Link href={withQuery("/rules", { rule: chat.routingRule.id })}>routing rule</Link> applies.
            </p>
          </div>
        ) : (
          <WiringsTable filter={chatArguments(chat)} />
        )}
      </Card>
      <div className="split aside-right">
        <Card title="Settings">
          <ChatForm chat={chat} />
        </Card>
        <div className="stack">
          <FindingsCard filter={chatArguments(chat)} />
          <Senders chat={chat} />
          <Aliases chat={chat} />
        </div>
      </div>
    </div>
  );
}

export function ChatPage({ address, tab }: { address: ChatKey; tab?: string }) {
  const [, navigate] = useLocation();
  const request = useRequest();
  const filter = chatArguments(address);
  const loaded = useData(CHAT, filter);
  const chat = loaded.data?.chat;

  const messageFilter = useMessageFilter();
  const tabs = [
    { title: "Overview", href: paths.chat(address) },
    { title: "Messages", href: paths.chat(address, "messages") },
    { title: "Sessions", href: paths.chat(address, "sessions") },
  ];
  const actions = chat && (
    <>
      <DeleteButton
        what="chat"
        change={{ deleteMessagingGroup: filter }}
        run={() => request(DELETE_CHAT, filter).then(() => navigate("/chats"))}
      >
        {chatTitle(chat)} is deleted here. Nothing changes on its platform.
      </DeleteButton>
      <LinkButton icon={Waypoints} href={paths.chatOnMap(chat)}>
        On the map
      </LinkButton>
      <LinkButton icon={CircleHelp} href={paths.why(chat)}>
        Try a message
      </LinkButton>
      <LinkButton icon={Inbox} href={paths.inbox(chat)}>
        Conversation
      </LinkButton>
      <TakeOverButton chat={chat} />
    </>
  );
  return (
    <Page
      title={chatTitle(chat ?? address)}
      parent={{ title: "Chats", href: "/chats" }}
      badges={chat && <ChatBadges chat={chat} />}
      toolbar={tab === "messages" && <MessageFilters hasChat={false} />}
      {...{ tabs, actions }}
    >
      <Await loaded={loaded}>
        {({ chat }) => {
          if (!chat) return <Missing what="chat" />;
          if (tab === "messages") return <MessagesTable filter={messageFilter} />;
          return tab === "sessions" ? <SessionsTable filter={filter} /> : <Overview chat={chat} />;
        }}
      </Await>
    </Page>
  );
}
