import { Paperclip, X } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { uploadFile } from "../api/files";
import { graphql } from "../api/graphql";
import { RequestError, useAction, useRequest } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { chatArguments } from "../chats/chat";
import { chatTitle } from "../domain/names";
import { BLOCK_REASONS } from "../domain/vocabulary";
import { useIdempotencyKey } from "../forms/idempotency";
import { useStoredState } from "../forms/storage";
import { IconButton } from "../ui/Button";
import { toast } from "../ui/Toasts";
import { Composer, removeSentText } from "./Composer";
import type { Destination, ReplyDraft } from "./replyTarget";

const SEND = graphql(`
  mutation Reply($input: OperatorReplyInput!) {
    reply: sendOperatorReply(input: $input) {
      blockReason
    }
  }
`);

interface Props {
  draftName: string;
  /** Without it, nothing can be sent. */
  target: Destination | undefined;
  sessionId?: string;
  /** An alternative to selecting a message. */
  children?: ReactNode;
}

function DestinationText({ target }: Pick<Props, "target">) {
  if (!target) return "Select Reply on the message that you are answering.";
  if ("chat" in target) {
    return (
      <>
        To <b>{chatTitle(target.chat)}</b>, outside any thread
      </>
    );
  }
  const { messagingGroup, chat, threadId, sender, senderName, text } = target.message;
  return (
    <>
      To <b>{messagingGroup ? chatTitle(messagingGroup) : chat}</b>
      {threadId && `, thread ${threadId}`}, in reply to {senderName ?? sender ?? "a message"}
      {text && `: ${text}`}
    </>
  );
}

/** Shows the destination of an operator's reply, and sends the reply there. */
export function ReplyBox({ draftName, target, sessionId, children }: Props) {
  const request = useRequest();
  const [draft, updateDraft] = useStoredState<ReplyDraft>(`${draftName} reply`);
  const [files, setFiles] = useState<{ id: string; name: string }[]>([]);
  const fileInput = useRef<HTMLInputElement>(null);
  const upload = useAction();
  const idempotency = useIdempotencyKey(`${draftName} reply`);
  if (!useIsAdmin()) return null;

  const text = draft?.text ?? "";
  const updateText = (update: (current: string) => string) =>
    updateDraft((current) => {
      const text = update(current?.text ?? "");
      return text ? { text, target: current ? current.target : target } : undefined;
    });

  async function attach(selected: File[]) {
    const error = await upload.execute(async () => {
      for (const file of selected) {
        const id = await uploadFile(file);
        setFiles((current) => [...current, { id, name: file.name }]);
      }
    });
    if (error) toast(error.message, "bad");
  }

  async function send() {
    if (!target) return;
    const destination = "chat" in target ? chatArguments(target.chat) : { inReplyTo: target.message.id, sessionId };
    const input = { ...destination, text, files: files.map(({ id }) => id) };
    const { reply } = await request(SEND, { input: { ...input, idempotencyKey: idempotency.getKey(input) } });
    idempotency.reset();
    // The files now belong to that reply, even if it is blocked.
    setFiles((current) => current.filter((file) => !files.includes(file)));
    if (reply.blockReason) throw new RequestError({ message: `Not sent. ${BLOCK_REASONS[reply.blockReason]}` });
    updateText((current) => removeSentText(current, text));
    toast("Queued for sending");
  }

  return (
    <Composer
      label="Your reply"
      placeholder="Reply on the agent's behalf. The agent receives it as context."
      value={text}
      onChange={(next) => updateText(() => next)}
      canSend={!!target && !upload.isBusy && (!!text.trim() || files.length > 0)}
      send={send}
    >
      <span className="hint truncate grow headline">
        <DestinationText target={target} />
      </span>
      {files.map((file) => (
        <span key={file.id} className="tag">
          <span className="truncate">{file.name}</span>
          <button
            type="button"
            aria-label={`Remove ${file.name}`}
            onClick={() => setFiles(files.filter((other) => other !== file))}
          >
            <X />
          </button>
        </span>
      ))}
      {children}
      <input
        ref={fileInput}
        hidden
        multiple
        type="file"
        onChange={({ target: input }) => {
          attach([...(input.files ?? [])]);
          input.value = "";
        }}
      />
      <IconButton
        icon={Paperclip}
        label="Attach files"
        disabled={upload.isBusy}
        onClick={() => fileInput.current?.click()}
      />
    </Composer>
  );
}
