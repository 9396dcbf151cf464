import { Reply } from "lucide-react";
import { useState } from "react";
import { graphql, type ResultOf } from "../api/graphql";
import { AdminOnly } from "../api/viewer";
import { CHAT_REF } from "../domain/fragments";
import type { Chat } from "../domain/names";
import { useStoredState } from "../forms/storage";
import { IconButton } from "../ui/Button";

export const REPLY_TARGET = graphql(
  `
    fragment ReplyTarget on Message {
      id
      kind
      chat
      account
      threadId
      threadRoot
      sender
      senderName
      text
      messagingGroup {
        ...ChatRef
      }
    }
  `,
  [CHAT_REF],
);

/** The message that an operator's reply answers. */
export type ReplyTarget = ResultOf<typeof REPLY_TARGET>;

const getOrigin = ({ chat, account, threadId, threadRoot, sender }: ReplyTarget) =>
  JSON.stringify([chat, account, threadId ?? threadRoot, sender]);

/** A message to answer, or a chat to write to outside any thread. */
export type Destination = { message: ReplyTarget } | { chat: Chat };

export interface ReplyDraft {
  text: string;
  /** Stored with the text, so that the text never returns with another destination. */
  target: Destination | undefined;
}

/**
 * Holds the destination of the draft `draftName`. `recent` (newest first) preselects one only on the first render, and
 * only if all have the same chat, thread and sender, so that later arrivals never change the selection.
 */
export function useReplyTarget(draftName: string, recent: ReplyTarget[]) {
  const [draft, updateDraft] = useStoredState<ReplyDraft>(`${draftName} reply`);
  const [selected, setSelected] = useState<Destination | undefined>(() => {
    if (draft) return draft.target;
    const messages = recent.filter(({ kind }) => kind === "CHAT");
    return messages[0] && new Set(messages.map(getOrigin)).size === 1 ? { message: messages[0] } : undefined;
  });
  function select(target: Destination) {
    setSelected(target);
    updateDraft((current) => current && { ...current, target });
  }
  return { target: selected, select };
}

export function ReplyButton({ message, onSelect }: { message: ReplyTarget; onSelect: (message: ReplyTarget) => void }) {
  if (message.kind !== "CHAT") return null;
  return (
    <AdminOnly>
      <IconButton icon={Reply} label="Reply" onClick={() => onSelect(message)} />
    </AdminOnly>
  );
}
