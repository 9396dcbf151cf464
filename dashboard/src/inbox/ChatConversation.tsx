import { ArrowLeft, MessageSquareText } from "lucide-react";
import { Link } from "wouter";
import { useData } from "../api/hooks";
import { CHAT, chatArguments, type Chat } from "../chats/chat";
import { ChatBadges } from "../chats/ChatBadges";
import { TakeOverButton } from "../chats/TakeOver";
import type { Message } from "../conversation/entries";
import { ReplyBox } from "../conversation/ReplyBox";
import { useReplyTarget } from "../conversation/replyTarget";
import { RunningTurns } from "../conversation/RunningTurns";
import { CHAT_MESSAGES, getThread, Timeline } from "../conversation/Timeline";
import { ChatLink } from "../domain/names";
import type { ChatKey } from "../domain/paths";
import { Button } from "../ui/Button";
import { Select, type Bound } from "../ui/filters";
import { useParam } from "../ui/hooks";
import { Await, Empty, Missing } from "../ui/states";

function Threads({ messages, ...selection }: Bound<string> & { messages: Message[] }) {
  const threads = [...Map.groupBy(messages, (message) => getThread(message) ?? "")].filter(([thread]) => thread);
  if (threads.length === 0 && !selection.value) return null;
  const options = threads.map(([thread, members]) => {
    const first = members.at(-1);
    return [
      thread,
      { label: [first?.senderName ?? first?.sender, first?.text?.slice(0, 60) ?? thread].filter(Boolean).join(": ") },
    ];
  });
  return (
    <Select<string>
      aria-label="Thread"
      options={{
        [selection.value]: { label: selection.value },
        "": { label: "All threads" },
        ...Object.fromEntries(options),
      }}
      {...selection}
    />
  );
}

function Conversation({ chat, recent }: { chat: Chat; recent: Message[] }) {
  const [thread, setThread] = useParam("thread");
  const { target, select } = useReplyTarget(chat.id, recent);
  return (
    <section className="conversation" aria-label="Conversation">
      <header className="toolbar">
        <Link href="/inbox" className="button quiet icon-only narrow-only" aria-label="All conversations">
          <ArrowLeft />
        </Link>
        <div className="row grow headline">
          <ChatLink chat={chat} />
          <ChatBadges chat={chat} />
        </div>
        <Threads messages={recent} value={thread} onChange={setThread} />
        <TakeOverButton chat={chat} />
      </header>
      {chat.paused && chat.pauseReason && (
        <p className="offline" data-tone="warn">
          <span className="clamp">{chat.pauseReason}</span>
        </p>
      )}
      <div className="history" tabIndex={0}>
        <div className="stack">
          <Timeline
            chat={chat}
            thread={thread}
            onReply={(message) => select({ message })}
            empty={<Empty icon={MessageSquareText} title="No messages" />}
          />
          <RunningTurns chat={chat} />
        </div>
      </div>
      <ReplyBox draftName={chat.id} target={target}>
        {!(target && "chat" in target) && (
          <Button kind="quiet" onClick={() => select({ chat })}>
            Write to the chat instead
          </Button>
        )}
      </ReplyBox>
    </section>
  );
}

/** Both sides of one chat, with the controls of an operator. */
export function ChatConversation({ address }: { address: ChatKey }) {
  const loaded = useData(CHAT, chatArguments(address));
  const { data, error } = useData(CHAT_MESSAGES, chatArguments(address));
  return (
    <Await loaded={loaded}>
      {({ chat }) =>
        chat ? (
          <Await loaded={{ data, error }}>
            {({ messages }) => <Conversation chat={chat} recent={messages.nodes} />}
          </Await>
        ) : (
          <Missing what="chat" />
        )
      }
    </Await>
  );
}
