import { useState, type ReactNode } from "react";
import type { Schema } from "../api/graphql";
import { SESSION_MODES } from "../domain/vocabulary";
import { NumberField, SelectField, SwitchField, TextField } from "../forms/fields";
import { Callout } from "../ui/display";
import type { Trigger } from "./trigger";
import { TriggerEditor } from "./TriggerEditor";

/** What a wiring and a routing rule have in common. */
export interface Terms {
  enabled: boolean;
  sessionMode: Schema<"SessionMode">;
  sessionName: string | null;
  priority: number | null;
  triggerRules: Trigger;
}

interface Props {
  values: Terms;
  set: (change: Partial<Terms>) => void;
  priorityHint: string;
  broken?: string | null;
  /** Fields that go with the priority. */
  children?: ReactNode;
}

export function TermsFields({ values, set, priorityHint, broken, children }: Props) {
  // Passing through another mode must not drop the wiring into the agent's unnamed conversation.
  const [lastName, setLastName] = useState(values.sessionName);
  const setMode = (sessionMode: Terms["sessionMode"]) => {
    if (values.sessionMode === "AGENT_SHARED") setLastName(values.sessionName);
    set({ sessionMode, sessionName: sessionMode === "AGENT_SHARED" ? lastName : null });
  };
  return (
    <>
      <SwitchField label="Enabled" value={values.enabled} onChange={(enabled) => set({ enabled })} />
      <div className="columns">
        <SelectField label="Sessions" options={SESSION_MODES} value={values.sessionMode} onChange={setMode} />
        <NumberField
          label="Priority"
          name="priority"
          required
          hint={priorityHint}
          value={values.priority}
          onChange={(priority) => set({ priority })}
        />
      </div>
      {values.sessionMode === "AGENT_SHARED" && (
        <TextField
          label="Session name"
          name="sessionName"
          hint="Only chats with the same name, or with none, meet in one session."
          value={values.sessionName}
          onChange={(sessionName) => set({ sessionName })}
        />
      )}
      {children}
      {broken && (
        <Callout tone="bad">
          The stored trigger rules are broken ({broken}). Choose a trigger and save to replace them.
        </Callout>
      )}
      <TriggerEditor value={values.triggerRules} onChange={(triggerRules) => set({ triggerRules })} />
    </>
  );
}
