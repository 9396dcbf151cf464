import { Hand, Play } from "lucide-react";
import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import type { ChatKey } from "../domain/paths";
import { DraftDialog } from "../forms/AddButton";
import { SelectField, TextField } from "../forms/fields";
import { ActionButton, DialogButton } from "../ui/Button";
import { chatArguments } from "./chat";

const PAUSE = graphql(`
  mutation PauseChat($chat: String!, $account: String, $minutes: Int, $reason: String) {
    pauseChat(chat: $chat, account: $account, minutes: $minutes, reason: $reason) {
      id
    }
  }
`);
const RESUME = graphql(`
  mutation ResumeChat($chat: String!, $account: String) {
    resumeChat(chat: $chat, account: $account) {
      id
    }
  }
`);

const MINUTES = {
  0: { label: "Until I hand it back" },
  15: { label: "15 minutes" },
  60: { label: "An hour" },
  1440: { label: "A day" },
};

export function ResumeButton({ chat }: { chat: ChatKey }) {
  const request = useRequest();
  return (
    <ActionButton icon={Play} done="Its agents answer again" run={() => request(RESUME, chatArguments(chat))}>
      Hand back
    </ActionButton>
  );
}

export function TakeOverButton({ chat }: { chat: ChatKey & { paused: boolean } }) {
  const request = useRequest();
  if (chat.paused) return <ResumeButton chat={chat} />;
  const dialog = (close: () => void) => (
    <DraftDialog
      title="Take over this chat"
      verb="Take over"
      onClose={close}
      initial={{ minutes: "0", reason: null as string | null }}
      run={({ minutes, reason }) =>
        request(PAUSE, { ...chatArguments(chat), minutes: Number(minutes) || null, reason })
      }
    >
      {({ bind }) => (
        <>
          <p>Its agents stop answering. They keep what is said as context, your replies included.</p>
          <SelectField<string> label="For how long" options={MINUTES} {...bind("minutes")} />
          <TextField label="Reason" placeholder="Optional" {...bind("reason")} />
        </>
      )}
    </DraftDialog>
  );
  return (
    <DialogButton icon={Hand} dialog={dialog}>
      Take over
    </DialogButton>
  );
}
