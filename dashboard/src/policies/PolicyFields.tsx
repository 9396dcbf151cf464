import { CLASSIFICATIONS } from "../domain/vocabulary";
import type { Draft } from "../forms/draft";
import { ListField, OptionalSelectField, SelectField, TextField } from "../forms/fields";
import { Card } from "../ui/display";
import type { Bound } from "../ui/filters";
import { describeSelector, POLICY_LEVELS, type Selector } from "./policy";

export interface PolicyValues {
  name: string;
  minLevel: number;
  first: Selector;
  second: Selector;
}

const ALL_CHATS: Selector = { chats: null, channelType: null, account: null, classification: null, isOpen: null };

export const NEW_POLICY: PolicyValues = { name: "", minLevel: 3, first: ALL_CHATS, second: ALL_CHATS };

function SelectorFields({ title, value, onChange }: Bound<Selector> & { title: string }) {
  const set = (change: Partial<Selector>) => onChange({ ...value, ...change });
  return (
    <Card title={title} hint={`Selects ${describeSelector(value)}.`}>
      <ListField
        ofAddresses
        label="Chats"
        placeholder="Any, or addresses like slack:C01"
        value={value.chats ?? []}
        onChange={(chats) => set({ chats: chats.length > 0 ? chats : null })}
      />
      <div className="columns">
        <TextField
          label="Platform"
          placeholder="Any"
          value={value.channelType}
          onChange={(channelType) => set({ channelType })}
        />
        <TextField
          label="Account"
          placeholder={value.chats ? "default" : "Any"}
          value={value.account}
          onChange={(account) => set({ account })}
        />
        <OptionalSelectField
          label="Classification"
          none="Any"
          options={CLASSIFICATIONS}
          value={value.classification}
          onChange={(classification) => set({ classification })}
        />
        <OptionalSelectField<"open" | "private">
          label="Audience"
          none="Any"
          options={{ open: { label: "Open to unknown senders" }, private: { label: "Private" } }}
          value={value.isOpen === null ? null : value.isOpen ? "open" : "private"}
          onChange={(audience) => set({ isOpen: audience && audience === "open" })}
        />
      </div>
    </Card>
  );
}

export function PolicyFields({ draft: { values, bind, set } }: { draft: Draft<PolicyValues> }) {
  return (
    <>
      <div className="columns">
        <TextField label="Name" required {...bind("name")} onChange={(name) => set({ name: name ?? "" })} />
        <SelectField<string>
          label="Requires"
          options={POLICY_LEVELS}
          value={String(values.minLevel)}
          onChange={(level) => set({ minLevel: Number(level) })}
        />
      </div>
      <SelectorFields title="Side A" {...bind("first")} />
      <SelectorFields title="Side B" {...bind("second")} />
    </>
  );
}
