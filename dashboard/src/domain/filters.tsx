import { useState } from "react";
import { getStartOfDay, toLocalDate } from "../ui/dates";
import { SearchBox, Select, type Options } from "../ui/filters";
import { humanize } from "../ui/format";
import { setParams, useParam } from "../ui/hooks";
import { normalizeSearch } from "./addresses";
import { chatAddress } from "./names";
import { chatParams } from "./paths";
import { AgentField, ChatField } from "./pickers";

/** Returns the filters that the URL has, under the names that the API's filters use. */
export function useFilters() {
  const [search] = useParam("q");
  const [agent] = useParam("agent");
  const [chat] = useParam("chat");
  const [account] = useParam("account");
  const [since] = useParam("since");
  const [until] = useParam("until");
  return {
    search: normalizeSearch(search) || null,
    agent: agent || null,
    chat: { chat: chat || null, account: (chat && account) || null },
    range: { since: parseTime(since)?.toISOString() ?? null, until: parseTime(until)?.toISOString() ?? null },
  };
}

/** Whether `filter` has a value in any field but `ignoredKeys`. */
export const isFiltered = (filter: object, ...ignoredKeys: string[]) =>
  Object.entries(filter).some(([key, value]) => value && !ignoredKeys.includes(key));

const parseTime = (text: string) => (Number.isNaN(Date.parse(text)) ? undefined : new Date(text));

/** Holds the text that is being typed, until `applied` changes. */
function useTypedValue<Value>(applied: Value) {
  const key = JSON.stringify(applied);
  const [typed, setTyped] = useState({ key, value: applied });
  if (typed.key !== key) setTyped({ key, value: applied });
  return { value: typed.value, onChange: (value: Value) => setTyped({ key, value }) };
}

export function SearchFilter({ label }: { label: string }) {
  const [search, setSearch] = useParam("q");
  return <SearchBox label={label} value={search} onChange={setSearch} />;
}

export function AgentFilter() {
  const [agent, setAgent] = useParam("agent");
  return (
    <AgentField isCompact label="Agent filter" placeholder="Any agent" {...useTypedValue(agent)} onCommit={setAgent} />
  );
}

export function ChatFilter() {
  const [jid] = useParam("chat");
  const [account] = useParam("account");
  return (
    <ChatField
      isCompact
      label="Chat filter"
      placeholder="Any chat"
      {...useTypedValue({ jid: jid && chatAddress({ jid, account }), account: "" })}
      onCommit={(chat) => setParams(chatParams(chat))}
    />
  );
}

export function SenderFilter() {
  const [sender, setSender] = useParam("sender");
  return (
    <input
      className="input compact"
      aria-label="Sender filter"
      placeholder="Any sender"
      value={sender}
      onChange={(event) => setSender(event.target.value)}
    />
  );
}

/** A choice among `options` that is stored in the URL parameter `name`. */
export function EnumFilter({ name, options }: { name: string; options: Options<string> }) {
  const [value, setValue] = useParam(name);
  return (
    <Select<string>
      aria-label={humanize(name)}
      options={{ "": { label: `Any ${name}` }, ...options }}
      value={value}
      onChange={setValue}
    />
  );
}

/** Returns the value of the URL parameter `name` if it is one of `options`. */
export function useEnumParam<T extends string>(name: string, options: Options<T>) {
  const [value] = useParam<T>(name);
  return value && Object.hasOwn(options, value) ? value : null;
}

/** Two dates, both inclusive, which the URL stores as the instants `since` and `until`. */
export function DateFilter({ defaultSince = "", defaultUntil = "" }: { defaultSince?: string; defaultUntil?: string }) {
  const [since] = useParam("since");
  const [until] = useParam("until");
  const [start, end] = [parseTime(since || defaultSince), parseTime(until || defaultUntil)];
  const from = useTypedValue(start ? toLocalDate(start) : "");
  const to = useTypedValue(end ? toLocalDate(new Date(end.getTime() - 1)) : "");
  const bind = (field: typeof from, name: string, dayOffset: number) => ({
    type: "date",
    className: "input",
    value: field.value,
    onChange({ target: { value } }: { target: { value: string } }) {
      field.onChange(value);
      // A year passes through 0002 and 0020 while it is typed.
      if (/^([12]\d{3}-|$)/.test(value))
        setParams({ [name]: value && getStartOfDay(new Date(`${value}T00:00`), dayOffset) });
    },
  });
  return (
    <div className="row date-range">
      <input aria-label="From date" {...bind(from, "since", 0)} />
      <span className="muted">to</span>
      <input aria-label="To date" {...bind(to, "until", 1)} />
    </div>
  );
}
