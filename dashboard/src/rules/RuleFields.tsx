import type { Schema } from "../api/graphql";
import { AgentField } from "../domain/pickers";
import { SENDER_POLICIES } from "../domain/vocabulary";
import type { Draft } from "../forms/draft";
import { ChatKindField, SelectField, TextField } from "../forms/fields";
import { TermsFields, type Terms } from "../wirings/TermsFields";
import { DEFAULT_TRIGGER } from "../wirings/trigger";
import type { Conditions } from "./conditions";

export interface RuleValues extends Terms, Conditions {
  agent: string;
  senderPolicy: Schema<"SenderPolicy">;
}

export const NEW_RULE: RuleValues = {
  agent: "",
  channelType: null,
  account: null,
  space: null,
  senderRole: null,
  sender: null,
  isGroup: null,
  senderPolicy: "REQUEST_APPROVAL",
  enabled: true,
  sessionMode: "SHARED",
  sessionName: null,
  priority: 0,
  triggerRules: DEFAULT_TRIGGER,
};

export function RuleFields({ draft, broken }: { draft: Draft<RuleValues>; broken?: string | null }) {
  const { bind } = draft;
  return (
    <>
      <AgentField label="Agent" required {...bind("agent")} />
      <p className="hint">
        It takes chats that have no wiring and fit all that is filled in below. With nothing filled in, it is the
        default agent.
      </p>
      <div className="columns">
        <TextField label="Platform" placeholder="Any" {...bind("channelType")} />
        <TextField label="Account" placeholder="Any" {...bind("account")} />
        <ChatKindField label="Kind of chat" none="Any" {...bind("isGroup")} />
        <TextField label="Guild or workspace" placeholder="Any" {...bind("space")} />
        <TextField label="Sender" placeholder="Anyone, or one like tg:42" {...bind("sender")} />
        <TextField label="Sender's role on the platform" placeholder="Any" {...bind("senderRole")} />
      </div>
      <SelectField label="Who may speak" options={SENDER_POLICIES} {...bind("senderPolicy")} />
      <TermsFields {...draft} broken={broken} priorityHint="The highest wins, then the most specific." />
    </>
  );
}
