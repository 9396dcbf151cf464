import { useState } from "react";
import { graphql, type ResultOf } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { affectsRouting, ChangePreview } from "../changes/ChangePreview";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { More, NumberField, TextArea, TextField } from "../forms/fields";
import { TimeZoneField } from "../forms/TimeZoneField";
import { Callout, Card } from "../ui/display";
import { formatCount, formatDateTime, humanize } from "../ui/format";
import { Page } from "../ui/Page";
import { Await } from "../ui/states";
import { Budgets } from "./Budgets";

const SETTINGS = graphql(`
  query Settings {
    viewer {
      serverVersion
    }
    settings {
      version
      globalInstructions
      timeZone
      notices {
        kind
        text
        defaultText
      }
      retentionDays
      loopGuardLimit
      senderWakesPerMinute
      chatWakesPerMinute
    }
  }
`);
const UPDATE = graphql(`
  mutation UpdateSettings($input: UpdateSettingsInput!) {
    saved: updateSettings(input: $input) {
      version
    }
  }
`);

const COUNT_EXPIRED = graphql(`
  query CountExpiredMessages($until: DateTime!) {
    messages(first: 0, filter: { until: $until }) {
      totalCount
    }
  }
`);

const DAY_MS = 86_400_000;

function RetentionWarning({ days }: { days: number }) {
  const [until] = useState(() => new Date(Math.max(0, Date.now() - days * DAY_MS)).toISOString());
  const count = useData(COUNT_EXPIRED, { until }).data?.messages.totalCount;
  return (
    <Callout tone="bad">
      <strong>
        {count === undefined ? "Messages" : formatCount(count, "message")} from before {formatDateTime(until)} will be
        deleted permanently.
      </strong>
      Their turns, replies and files go with them, and so does every later message once it is {formatCount(days, "day")}{" "}
      old. Undo restores only the setting.
    </Callout>
  );
}

function SettingsForm({ settings: { version, notices, ...settings } }: Pick<ResultOf<typeof SETTINGS>, "settings">) {
  const request = useRequest();
  const draft = useDraft(
    "settings",
    { ...settings, notices: Object.fromEntries(notices.map(({ kind, text }) => [kind, text])) },
    version,
  );
  const { bind, set, values, saved } = draft;
  const { notices: editedNotices, ...edits } = draft.edits;
  const changedNotices = notices
    .map(({ kind, defaultText }) => ({ kind, defaultText, text: editedNotices?.[kind] }))
    .filter(({ kind, text }) => text !== undefined && text !== saved.notices[kind])
    .map(({ kind, text, defaultText }) => ({ kind, text: text === defaultText ? null : text }));
  const days = values.retentionDays;
  const confirmation =
    days !== null && days < (saved.retentionDays ?? Infinity)
      ? { title: "Delete older messages?", verb: "Save and delete", children: <RetentionWarning days={days} /> }
      : undefined;
  const save = (expectedVersion?: number) =>
    request(UPDATE, { input: { ...edits, notices: changedNotices, expectedVersion } });
  return (
    <EditForm draft={draft} save={save} confirmation={confirmation}>
      <TextArea
        label="Global instructions"
        className="tall"
        hint="Every agent is told this, before its own instructions."
        {...bind("globalInstructions")}
        onChange={(text) => set({ globalInstructions: text ?? "" })}
      />
      <div className="columns">
        <NumberField
          label="Wakes a minute for each sender"
          min={1}
          placeholder="No limit"
          {...bind("senderWakesPerMinute")}
        />
        <NumberField
          label="Wakes a minute for each chat"
          min={1}
          placeholder="No limit"
          {...bind("chatWakesPerMinute")}
        />
      </div>
      <div className="columns">
        <NumberField
          label="Loop guard"
          required
          min={1}
          hint="How often bots may wake an agent in answer to its own replies."
          {...bind("loopGuardLimit")}
          onChange={(limit) => set({ loopGuardLimit: limit ?? saved.loopGuardLimit })}
        />
        <NumberField
          label="Keep messages for (days)"
          min={1}
          placeholder="Indefinitely"
          hint="Older ones are deleted. Work that still waits never is."
          {...bind("retentionDays")}
        />
      </div>
      <div className="columns">
        <TimeZoneField label="Time zone" placeholder="UTC" hint="For agents that have none." {...bind("timeZone")} />
      </div>
      <More title="Notices">
        <p className="hint">What Patchbay itself writes in a chat. An empty text disables a notice.</p>
        {notices.map(({ kind, defaultText }) => (
          <TextField
            key={kind}
            label={humanize(kind)}
            placeholder="Disabled"
            hint={values.notices[kind] !== defaultText && `Default: ${defaultText}`}
            value={values.notices[kind] ?? ""}
            onChange={(text) => set({ notices: { ...values.notices, [kind]: text ?? "" } })}
          />
        ))}
      </More>
      <ChangePreview changes={affectsRouting(edits) && [{ updateSettings: edits }]} />
    </EditForm>
  );
}

export default function SettingsPage() {
  return (
    <Page title="Settings">
      <Await loaded={useData(SETTINGS, {})}>
        {({ settings, viewer }) => (
          <div className="padded narrow stack">
            <Card title="This installation" hint={`Patchbay ${viewer.serverVersion}`}>
              <SettingsForm settings={settings} />
            </Card>
            <Budgets />
          </div>
        )}
      </Await>
    </Page>
  );
}
