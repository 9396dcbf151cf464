import { useState, type ReactNode } from "react";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { chatArguments } from "../chats/chat";
import type { ChatKey } from "../domain/paths";
import { Button } from "../ui/Button";
import { Failed, Loading } from "../ui/states";
import { MESSAGE_ENTRY, MessageEntry, REPLY_ENTRY, ReplyEntry, type Message } from "./entries";
import type { ReplyTarget } from "./replyTarget";

export const CHAT_MESSAGES = graphql(
  `
    query ChatMessages($chat: String!, $account: String, $after: String) {
      messages(filter: { chat: $chat, account: $account }, after: $after) {
        pageInfo {
          hasNextPage
          endCursor
        }
        nodes {
          ...MessageEntry
        }
      }
    }
  `,
  [MESSAGE_ENTRY],
);

const CHAT_REPLIES = graphql(
  `
    query ChatReplies($filter: OutboundMessageFilter) {
      outboundMessages(first: 100, filter: $filter) {
        pageInfo {
          hasNextPage
        }
        nodes {
          ...ReplyEntry
        }
      }
    }
  `,
  [REPLY_ENTRY],
);

export const getThread = ({ threadId, threadRoot }: Message) => threadId ?? threadRoot;

interface Props {
  chat: ChatKey & { createdAt: string };
  /** Shows only this thread. */
  thread?: string;
  onReply?: (message: ReplyTarget) => void;
  empty: ReactNode;
  /** Where the later page ended: the cursor of the messages that it did not show, and the id and time of its oldest entry. */
  end?: { cursor: string | null; id: bigint; at: string };
}

/** A chat's messages and replies, oldest first. They are two lists, whose ids are from one sequence. */
export function Timeline({ end, ...props }: Props) {
  const { chat, thread, onReply, empty } = props;
  const [showsEarlier, setShowsEarlier] = useState(false);
  const messageQuery = useData(CHAT_MESSAGES, { ...chatArguments(chat), after: end?.cursor });
  const messages = messageQuery.data?.messages;
  // With a time range a page of replies is complete, and reads only the rows in that range.
  const oldestAt = messages?.nodes.at(-1)?.receivedAt ?? chat.createdAt;
  const since =
    messages?.pageInfo.hasNextPage || Date.parse(oldestAt) < Date.parse(chat.createdAt) ? oldestAt : chat.createdAt;
  const until = end && new Date(Date.parse(end.at) + 1).toISOString();
  const replyQuery = useData(CHAT_REPLIES, messages ? { filter: { ...chatArguments(chat), since, until } } : null);
  const replies = replyQuery.data?.outboundMessages;
  const error = messageQuery.error ?? replyQuery.error;
  if (!messages || !replies) return error ? <Failed message={error.message} /> : <Loading />;

  const messageEntries = messages.nodes.map((node) => ({
    id: BigInt(node.id),
    at: node.receivedAt,
    thread: getThread(node),
    element: <MessageEntry key={node.id} message={node} onReply={onReply} />,
  }));
  const replyEntries = replies.nodes.map((reply) => ({
    id: BigInt(reply.id),
    at: reply.createdAt,
    thread: reply.threadId,
    element: <ReplyEntry key={reply.id} reply={reply} />,
  }));
  const compareIds = (a: { id: bigint }, b: { id: bigint }) => Number(a.id - b.id);
  // Before this entry, one of the lists has rows that are not loaded.
  const oldest = [
    messages.pageInfo.hasNextPage && messageEntries.at(-1),
    replies.pageInfo.hasNextPage && replyEntries.at(-1),
  ]
    .flatMap((entry) => entry || [])
    .sort(compareIds)
    .at(-1);
  const isOnPage = ({ id }: { id: bigint }) => (!oldest || id >= oldest.id) && (!end || id < end.id);
  const entries = [...messageEntries, ...replyEntries].filter(
    (entry) => isOnPage(entry) && (!thread || entry.thread === thread),
  );
  const cursor = oldest === messageEntries.at(-1) ? messages.pageInfo.endCursor : (end?.cursor ?? null);

  if (entries.length === 0 && !oldest && !end) return empty;
  return (
    <>
      {oldest &&
        (showsEarlier ? (
          <Timeline {...props} end={{ cursor, id: oldest.id, at: oldest.at }} />
        ) : (
          <Button onClick={() => setShowsEarlier(true)}>Show earlier messages</Button>
        ))}
      <ol className="stack">{entries.sort(compareIds).map(({ element }) => element)}</ol>
    </>
  );
}
