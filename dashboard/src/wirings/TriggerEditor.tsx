import { useState } from "react";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { ENGAGE } from "../domain/vocabulary";
import { ListField, More, NumberField, SelectField, SwitchField, TextField } from "../forms/fields";
import { Callout } from "../ui/display";
import type { Bound } from "../ui/filters";
import { useDebounced } from "../ui/hooks";
import type { Trigger } from "./trigger";

const TEST = graphql(`
  query TestPattern($pattern: String!, $text: String!) {
    testPattern(pattern: $pattern, text: $text) {
      error
      matched
    }
  }
`);

/** The server tries the pattern, since JavaScript's regular expressions are not the ones that route. */
function PatternFields({ inUse, ...pattern }: Bound<string | null> & { name: string; inUse: boolean }) {
  const [sample, setSample] = useState<string | null>(null);
  const trial = useDebounced(pattern.value ? { pattern: pattern.value, text: sample ?? "" } : null, 120);
  const { error, matched } = useData(TEST, trial).data?.testPattern ?? {};
  const fires = typeof matched === "string";
  return (
    <>
      <TextField
        label="Pattern"
        className="mono"
        required={inUse}
        placeholder="(?i)\bdeploy\b"
        hint={inUse ? "Rust regex syntax. Start with (?i) to ignore letter case." : "Not in use with this trigger."}
        {...pattern}
      />
      <TextField label="Try it on a message" placeholder="Type a message to test" value={sample} onChange={setSample} />
      {trial && (error || trial.text) && (
        <div role="status">
          <Callout tone={error ? "bad" : fires ? "good" : "neutral"}>
            {error?.replace(/^pattern:/, "The pattern") ?? (fires ? `Fires on “${matched}”` : "Does not fire")}
          </Callout>
        </div>
      )}
    </>
  );
}

export function TriggerEditor({ value, onChange }: Bound<Trigger>) {
  const set = (change: Partial<Trigger>) => onChange({ ...value, ...change });
  const bind = <Key extends keyof Trigger>(name: Key) => ({
    name,
    value: value[name],
    onChange: (changed: Trigger[Key] | null) => set({ [name]: changed }),
  });
  const { engage } = value;
  return (
    <>
      <SelectField label="Wakes" options={ENGAGE} {...bind("engage")} />
      {/* A pattern that is not in use must still compile, so it stays in view. */}
      {(engage === "PATTERN" || value.pattern) && <PatternFields {...bind("pattern")} inUse={engage === "PATTERN"} />}
      {engage.startsWith("MENTION") && (
        <ListField
          label="Names"
          placeholder="Add a name"
          hint="@ and one of these counts as a mention, besides the platform's own mentions."
          {...bind("names")}
        />
      )}
      {engage === "MENTION_STICKY" && (
        <div className="columns">
          <NumberField label="Follows a thread for (seconds)" min={0} {...bind("stickyThreadSeconds")} />
          <NumberField label="Outside threads (seconds)" min={0} {...bind("stickySeconds")} />
        </div>
      )}
      <NumberField
        label="Wait for a further message (ms)"
        min={0}
        max={60_000}
        placeholder="500 with a built-in connector, else 0"
        {...bind("debounceMs")}
      />
      <SwitchField
        label="Keep other messages as context"
        hint="The agent reads them the next time it wakes."
        value={value.whenIgnored === "ACCUMULATE"}
        onChange={(keep) => set({ whenIgnored: keep ? "ACCUMULATE" : "DROP" })}
      />
      <More
        title={
          value.includeSenders.length + value.excludeSenders.length > 0 ? "Senders (limited by a list)" : "Senders"
        }
      >
        <ListField
          label="Only these senders"
          ofAddresses
          placeholder="Add one, like slack:U01"
          hint="When empty, everyone whom the sender policy lets in."
          {...bind("includeSenders")}
        />
        <ListField
          label="Never these senders"
          ofAddresses
          placeholder="Add one, like slack:U02"
          {...bind("excludeSenders")}
        />
        <SwitchField
          label="Known people only"
          hint="Even in a chat that is open to anyone."
          value={value.senderScope === "KNOWN"}
          onChange={(known) => set({ senderScope: known ? "KNOWN" : "ALL" })}
        />
        <SwitchField label="Hear other bots" {...bind("allowBots")} />
      </More>
    </>
  );
}
