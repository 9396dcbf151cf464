import { Paperclip } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { downloadFile } from "../api/files";
import { graphql, type ResultOf } from "../api/graphql";
import { useAction } from "../api/hooks";
import { MessageText } from "../domain/MessageText";
import { chatTitle, Initial, TermBadge } from "../domain/names";
import { paths } from "../domain/paths";
import { AUTHORS, BLOCK_REASONS, OUTBOUND_STATUSES, OUTCOMES } from "../domain/vocabulary";
import { Badge, DateTime } from "../ui/display";
import { REPLY_TARGET, ReplyButton, type ReplyTarget } from "./replyTarget";

import "./conversation.css";

export const MESSAGE_ENTRY = graphql(
  `
    fragment MessageEntry on Message {
      ...ReplyTarget
      receivedAt
      outcome
      attachments {
        name
        mimeType
        fileId
      }
      quotations {
        kind
        sender
        senderName
        text
      }
    }
  `,
  [REPLY_TARGET],
);

export const REPLY_ENTRY = graphql(`
  fragment ReplyEntry on OutboundMessage {
    id
    chat
    threadId
    text
    status
    blockReason
    noticeKind
    error
    createdAt
    file {
      name
      path
    }
    session {
      agentGroup {
        slug
        name
      }
    }
  }
`);

export type Message = ResultOf<typeof MESSAGE_ENTRY>;
export type Reply = ResultOf<typeof REPLY_ENTRY>;

interface EntryProps {
  kind: "waking" | "context" | "reply";
  author: string;
  /** Determines the colour of the avatar. */
  seed?: string;
  location: (string | null | false | undefined)[];
  at: string;
  marks: ReactNode;
  children: ReactNode;
}

function Entry({ kind, author, seed, location, at, marks, children }: EntryProps) {
  return (
    <li className={`entry ${kind}`}>
      <Initial name={author} seed={seed} />
      <div className="entry-body">
        <div className="row wrap hint">
          <b className="truncate">{author}</b>
          {location.some(Boolean) && <span className="truncate">{location.filter(Boolean).join(" · ")}</span>}
          <DateTime at={at} />
          {marks}
        </div>
        <div className="bubble stack tight">{children}</div>
      </div>
    </li>
  );
}

/** A file's name, which downloads it if it has a `path` on this server. */
function FileLink({ name, path }: { name: string; path?: string }) {
  const { isBusy, error, execute } = useAction();
  return (
    <>
      <span className="row muted">
        <Paperclip />
        {path ? (
          <button
            type="button"
            className="link truncate"
            disabled={isBusy}
            onClick={() => execute(() => downloadFile(name, path))}
          >
            {name}
          </button>
        ) : (
          <span className="truncate">{name}</span>
        )}
      </span>
      {error && <span className="hint error">{error.message}</span>}
    </>
  );
}

interface MessageProps {
  message: Message;
  isContext?: boolean;
  showsChat?: boolean;
  onReply?: (message: ReplyTarget) => void;
}

export function MessageEntry({ message, isContext, showsChat, onReply }: MessageProps) {
  const { id, kind, text, threadId, outcome, attachments } = message;
  const author = (kind === "CHAT" && (message.senderName ?? message.sender)) || AUTHORS[kind];
  const chat = message.messagingGroup ? chatTitle(message.messagingGroup) : message.chat;
  const allMarks = (
    <>
      {outcome !== "DELIVERED" && <TermBadge term={OUTCOMES[outcome]} />}
      {isContext && <Badge title="Stored without waking the agent">Context</Badge>}
      {kind === "CHAT" && (
        <Link href={paths.message(id)} className="link">
          Why?
        </Link>
      )}
      {onReply && <ReplyButton message={message} onSelect={onReply} />}
    </>
  );
  return (
    <Entry
      kind={isContext || outcome !== "DELIVERED" ? "context" : "waking"}
      author={author}
      location={kind === "NOTICE" ? [] : [showsChat && `in ${chat}`, threadId && `thread ${threadId}`]}
      at={message.receivedAt}
      marks={allMarks}
    >
      {/* A forwarded text is part of `text`. */}
      {message.quotations.map(
        (quotation, index) =>
          quotation.kind !== "FORWARD" &&
          quotation.text && (
            <blockquote key={index} className="hint clamp">
              <b>{quotation.senderName ?? quotation.sender}</b> {quotation.text}
            </blockquote>
          ),
      )}
      {(text || attachments.length === 0) && <MessageText text={text} />}
      {attachments.map(({ name, mimeType, fileId }, index) => (
        <FileLink
          key={index}
          name={name ?? mimeType ?? "Attachment"}
          path={fileId ? `/attachments/${id}/${index}` : undefined}
        />
      ))}
    </Entry>
  );
}

export function ReplyEntry({ reply, showsChat }: { reply: Reply; showsChat?: boolean }) {
  const { status, blockReason, file, threadId } = reply;
  const agent = reply.session?.agentGroup;
  const cause = blockReason ? BLOCK_REASONS[blockReason] : reply.error;
  return (
    <Entry
      kind="reply"
      author={agent?.name ?? AUTHORS[reply.noticeKind ? "NOTICE" : "OPERATOR"]}
      seed={agent?.slug}
      location={[showsChat && `to ${reply.chat}`, threadId && `thread ${threadId}`]}
      at={reply.createdAt}
      marks={<TermBadge term={OUTBOUND_STATUSES[status]} />}
    >
      {file ? <FileLink name={file.name} path={file.path} /> : <MessageText text={reply.text} />}
      {status !== "SENT" && cause && <span className="hint error">{cause}</span>}
    </Entry>
  );
}
