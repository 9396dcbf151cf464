import { useRequest } from "../api/hooks";
import { affectsRouting, ChangePreview } from "../changes/ChangePreview";
import { CLASSIFICATIONS, SENDER_POLICIES } from "../domain/vocabulary";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { ChatKindField, More, NumberField, OptionalSelectField, SwitchField, TextField } from "../forms/fields";
import { chatArguments, UPDATE_CHAT, type Chat } from "./chat";

export function ChatForm({ chat, onSaved }: { chat: Chat; onSaved?: () => void }) {
  const request = useRequest();
  const { name, isGroup, listenOnly, streaming, blocked, senderWakesPerMinute, chatWakesPerMinute } = chat;
  const own = { senderPolicy: chat.ownSenderPolicy, classification: chat.ownClassification };
  const draft = useDraft(
    chat.id,
    { name, isGroup, listenOnly, streaming, blocked, senderWakesPerMinute, chatWakesPerMinute, ...own },
    chat.version,
  );
  const { bind } = draft;
  const save = (expectedVersion?: number) =>
    request(UPDATE_CHAT, { ...chatArguments(chat), input: { ...draft.edits, expectedVersion } });
  return (
    <EditForm draft={draft} save={save} onSaved={onSaved}>
      <div className="columns">
        <TextField label="Name" placeholder={chat.jid} {...bind("name")} />
        <ChatKindField label="Kind" none="From its first message" {...bind("isGroup")} />
      </div>
      <OptionalSelectField
        label="Who may speak"
        none="Default: ask me, or as its routing rule says"
        options={SENDER_POLICIES}
        {...bind("senderPolicy")}
      />
      <OptionalSelectField
        label="Classification"
        none="Default: its account's, or else public"
        hint="A session that has heard this chat cannot write to one of a lower level."
        options={CLASSIFICATIONS}
        {...bind("classification")}
      />
      <SwitchField
        label="Listen-only"
        hint="Agents hear it, and every reply to it is blocked."
        {...bind("listenOnly")}
      />
      <SwitchField
        label="Show drafts"
        hint="The chat shows a reply while the agent writes it."
        {...bind("streaming")}
      />
      <SwitchField label="Blocked" hint="Every message from it is dropped." {...bind("blocked")} />
      <More title="Wake limits">
        <div className="columns">
          <NumberField
            label="For each sender, a minute"
            min={1}
            placeholder="As in Settings"
            {...bind("senderWakesPerMinute")}
          />
          <NumberField
            label="For the chat, a minute"
            min={1}
            placeholder="As in Settings"
            {...bind("chatWakesPerMinute")}
          />
        </div>
      </More>
      <ChangePreview
        changes={
          affectsRouting(draft.edits) && [{ updateMessagingGroup: { ...chatArguments(chat), input: draft.edits } }]
        }
      />
    </EditForm>
  );
}
