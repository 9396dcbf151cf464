import { CalendarClock } from "lucide-react";
import { Link } from "wouter";
import { graphql, type Schema } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { chatArguments } from "../chats/chat";
import { AgentFilter, EnumFilter, isFiltered, SearchFilter, useEnumParam, useFilters } from "../domain/filters";
import { PAGE_INFO } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { TermBadge } from "../domain/names";
import { paths } from "../domain/paths";
import { AgentField, ChatField } from "../domain/pickers";
import type { Term } from "../domain/vocabulary";
import { AddButton } from "../forms/AddButton";
import { ConfirmDelete } from "../forms/ConfirmDelete";
import { SelectField, TextArea, TextField } from "../forms/fields";
import { LOCAL_TIME_ZONE, TimeZoneField } from "../forms/TimeZoneField";
import { ActionButton } from "../ui/Button";
import { DateTime } from "../ui/display";
import { formatDateTime } from "../ui/format";
import { Page } from "../ui/Page";
import { Empty, NoMatch } from "../ui/states";
import { PagedTable } from "../ui/Table";

const SCHEDULES = graphql(
  `
    query Schedules($filter: ScheduleFilter, $after: String, $orderBy: ScheduleOrder) {
      page: schedules(filter: $filter, after: $after, orderBy: $orderBy) {
        pageInfo {
          ...Paging
        }
        nodes {
          id
          agent
          sessionId
          chat
          prompt
          kind
          value
          timeZone
          status
          error
          nextRunAt
        }
      }
    }
  `,
  [PAGE_INFO],
);
const CREATE = graphql(`
  mutation CreateSchedule($input: CreateScheduleInput!) {
    createSchedule(input: $input) {
      id
    }
  }
`);
const PAUSE = graphql(`
  mutation PauseSchedule($id: ID!) {
    pauseSchedule(id: $id) {
      id
    }
  }
`);
const RESUME = graphql(`
  mutation ResumeSchedule($id: ID!) {
    resumeSchedule(id: $id) {
      id
    }
  }
`);
const CANCEL = graphql(`
  mutation CancelSchedule($id: ID!) {
    cancelSchedule(id: $id) {
      id
    }
  }
`);

const KINDS: Record<Schema<"ScheduleKind">, Term & { example: string }> = {
  CRON: { label: "Cron", example: "0 9 * * MON" },
  INTERVAL: { label: "Interval", example: "30m" },
  ONCE: { label: "Once", example: "2030-01-31T09:00" },
};
const STATUSES: Record<Schema<"ScheduleStatus">, Term> = {
  ACTIVE: { label: "Active", tone: "good" },
  PAUSED: { label: "Paused", tone: "warn" },
  DONE: { label: "Done" },
};

const NEW_SCHEDULE = {
  agent: "",
  chat: { jid: "", account: "" },
  prompt: null as string | null,
  kind: "CRON" as Schema<"ScheduleKind">,
  value: null as string | null,
  timeZone: LOCAL_TIME_ZONE as string | null,
};

function NewSchedule() {
  const request = useRequest();
  const create = ({ chat, prompt, value, ...rest }: typeof NEW_SCHEDULE) =>
    request(CREATE, { input: { ...rest, ...chatArguments(chat), prompt: prompt ?? "", value: value ?? "" } });
  return (
    <AddButton primary title="New schedule" verb="Create schedule" initial={NEW_SCHEDULE} run={create}>
      {({ bind, values }) => (
        <>
          <AgentField label="Agent" required {...bind("agent")} />
          <ChatField label="Chat" required hint="Its replies go here." {...bind("chat")} />
          <TextArea label="What the agent is told" required {...bind("prompt")} />
          <div className="columns">
            <SelectField label="Kind" options={KINDS} {...bind("kind")} />
            <TextField
              label="When"
              className="mono"
              required
              placeholder={KINDS[values.kind].example}
              {...bind("value")}
            />
            <TimeZoneField label="Time zone" placeholder="The agent's" {...bind("timeZone")} />
          </div>
        </>
      )}
    </AddButton>
  );
}

export default function SchedulesPage() {
  const request = useRequest();
  const { search, agent } = useFilters();
  // A search covers the prompts, which a viewer may not read.
  const isAdmin = useIsAdmin();
  const filter = { search: isAdmin ? search : null, agent, status: useEnumParam("state", STATUSES) };
  const toolbar = (
    <>
      {isAdmin && <SearchFilter label="Search schedules" />}
      <AgentFilter />
      <EnumFilter name="state" options={STATUSES} />
    </>
  );
  return (
    <Page
      title="Schedules"
      summary="Prompts that wake a session at set times"
      actions={<NewSchedule />}
      toolbar={toolbar}
    >
      <PagedTable
        query={SCHEDULES}
        variables={{ filter }}
        empty={
          isFiltered(filter) ? (
            <NoMatch />
          ) : (
            <Empty icon={CalendarClock} title="No schedules">
              Agents can make their own, and you can add one here.
            </Empty>
          )
        }
        columns={[
          {
            title: "Prompt",
            kind: "fluid",
            cell: ({ prompt, agent, chat, sessionId, value, timeZone, status, error, nextRunAt }) => (
              <Link href={paths.session(sessionId)} className="name-link">
                <MessageText text={prompt} className="truncate" />
                <small className="truncate muted">
                  {agent} in {chat}
                </small>
                <span className="narrow-only hint wrap-text">
                  <code>{value}</code> · {timeZone}
                  <br />
                  {nextRunAt ? `Next: ${formatDateTime(nextRunAt)}` : STATUSES[status].label}
                  {error && <span className="hint error clamp">{error}</span>}
                </span>
              </Link>
            ),
          },
          {
            title: "When",
            kind: "fluid detail",
            cell: ({ kind, value, timeZone }) => (
              <>
                <code className="truncate">{value}</code>
                <small className="truncate muted">
                  {KINDS[kind].label} · {timeZone}
                </small>
              </>
            ),
          },
          {
            title: "State",
            kind: "fluid detail",
            cell: ({ status, error }) => (
              <>
                <TermBadge term={STATUSES[status]} />
                {error && <span className="hint error clamp">{error}</span>}
              </>
            ),
          },
          {
            title: "Next run",
            kind: "detail",
            sortField: "NEXT_RUN_AT",
            cell: ({ nextRunAt }) => nextRunAt && <DateTime at={nextRunAt} />,
          },
          {
            title: "Actions",
            kind: "actions",
            cell: ({ id, status }) =>
              status !== "DONE" && (
                <>
                  {status === "ACTIVE" ? (
                    <ActionButton done="Paused" run={() => request(PAUSE, { id })}>
                      Pause
                    </ActionButton>
                  ) : (
                    <ActionButton done="Resumed" run={() => request(RESUME, { id })}>
                      Resume
                    </ActionButton>
                  )}
                  <ConfirmDelete what="schedule" isIrreversible run={() => request(CANCEL, { id })}>
                    <p>It never runs again. What it has said stays in its session.</p>
                  </ConfirmDelete>
                </>
              ),
          },
        ]}
      />
    </Page>
  );
}
