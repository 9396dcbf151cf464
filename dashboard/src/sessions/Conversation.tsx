import { MessageSquareText } from "lucide-react";
import { useState } from "react";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { MESSAGE_ENTRY, MessageEntry, REPLY_ENTRY, ReplyEntry, type Message } from "../conversation/entries";
import type { ReplyTarget } from "../conversation/replyTarget";
import { PAGE_INFO } from "../domain/fragments";
import { Button } from "../ui/Button";
import { Await, Empty } from "../ui/states";

const HISTORY = graphql(
  `
    query History($id: ID!, $after: String) {
      session(id: $id) {
        history(after: $after) {
          pageInfo {
            ...Paging
          }
          nodes {
            __typename
            ... on Delivery {
              wake
              message {
                ...MessageEntry
              }
            }
            ...ReplyEntry
          }
        }
      }
    }
  `,
  [PAGE_INFO, MESSAGE_ENTRY, REPLY_ENTRY],
);

const OPERATOR_REPLIES = graphql(
  `
    query OperatorReplies($filter: OutboundMessageFilter) {
      outboundMessages(first: 100, filter: $filter) {
        nodes {
          ...ReplyEntry
        }
      }
    }
  `,
  [REPLY_ENTRY],
);

/** A session stores a copy of an operator's reply. The outbox rows of the same transaction have its delivery state. */
function OperatorReplies({ message }: { message: Message }) {
  const { chat, account, threadId, receivedAt: since } = message;
  const until = new Date(Date.parse(since) + 1).toISOString();
  const { data } = useData(OPERATOR_REPLIES, { filter: { chat, account, since, until } });
  const replies =
    data?.outboundMessages.nodes.filter(
      (reply) => !reply.session && !reply.noticeKind && reply.threadId === threadId,
    ) ?? [];

  if (replies.length === 0) return <MessageEntry isContext showsChat message={message} />;
  return replies.toReversed().map((reply) => <ReplyEntry key={reply.id} showsChat reply={reply} />);
}

interface Props {
  id: string;
  onReply: (message: ReplyTarget) => void;
  after?: string | null;
}

/** One page of the history, oldest first, below the earlier pages that were requested. */
export function Conversation({ id, onReply, after }: Props) {
  const [showsEarlier, setShowsEarlier] = useState(false);
  return (
    <Await loaded={useData(HISTORY, { id, after })}>
      {({ session }) => {
        if (!session?.history.nodes.length) return <Empty icon={MessageSquareText} title="No messages are kept" />;
        const { nodes, pageInfo } = session.history;
        return (
          <>
            {pageInfo.hasNextPage &&
              (showsEarlier ? (
                <Conversation id={id} onReply={onReply} after={pageInfo.endCursor} />
              ) : (
                <Button onClick={() => setShowsEarlier(true)}>Show earlier messages</Button>
              ))}
            <ol className="stack">
              {nodes.toReversed().map((entry) => {
                if (entry.__typename !== "Delivery") return <ReplyEntry key={entry.id} showsChat reply={entry} />;
                const { message, wake } = entry;
                if (message.kind === "OPERATOR") return <OperatorReplies key={message.id} message={message} />;
                return (
                  <MessageEntry key={message.id} showsChat message={message} isContext={!wake} onReply={onReply} />
                );
              })}
            </ol>
          </>
        );
      }}
    </Await>
  );
}
