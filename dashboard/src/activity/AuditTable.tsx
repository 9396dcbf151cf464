import { History, Undo2 } from "lucide-react";
import { useState } from "react";
import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { Frozen, useData } from "../api/hooks";
import { AdminOnly } from "../api/viewer";
import { revisionToRevert } from "../changes/undo";
import { isFiltered } from "../domain/filters";
import { PAGE_INFO } from "../domain/fragments";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Badge, DateTime, Facts } from "../ui/display";
import { formatValue, humanize } from "../ui/format";
import { Empty, NoMatch } from "../ui/states";
import { PagedTable, Table } from "../ui/Table";

const AUDIT = graphql(
  `
    query Audit($filter: AuditFilter, $after: String, $orderBy: EventOrder) {
      page: auditLog(filter: $filter, after: $after, orderBy: $orderBy) {
        pageInfo {
          ...Paging
        }
        nodes {
          id: revision
          changedAt
          actor
          table
          rowId
          action
          before
          after
        }
      }
    }
  `,
  [PAGE_INFO],
);

type Entry = ResultOf<typeof AUDIT>["page"]["nodes"][number];
type Row = Record<string, unknown>;

const ACTIONS = { CREATE: ["Created", "good"], UPDATE: ["Changed", "accent"], DELETE: ["Deleted", "bad"] } as const;
const NOUNS: Record<string, string> = {
  agent_groups: "agent",
  agent_links: "agent link",
  budgets: "budget",
  channel_accounts: "account",
  chat_aliases: "chat alias",
  chat_senders: "chat sender",
  erasures: "erasure",
  identities: "identity",
  isolation_exposures: "policy exposure",
  isolation_policies: "isolation policy",
  messaging_groups: "chat",
  messaging_group_agents: "wiring",
  people: "person",
  person_roles: "role",
  routing_rules: "routing rule",
  tokens: "token",
};
const BOOKKEEPING = ["id", "version", "created_at", "updated_at"];

function subject({ table, before, after }: Entry) {
  const row = (after ?? before) as Row;
  return [humanize(NOUNS[table] ?? table), row.slug ?? row.name ?? row.platform_id].filter(Boolean).join(" ");
}

const REFERRED = graphql(`
  query Referred($chat: ID!, $agent: ID!) {
    chat: node(id: $chat) {
      ...Named
    }
    agent: node(id: $agent) {
      ...Named
    }
  }
  fragment Named on Node {
    __typename
    ... on AgentGroup {
      title: slug
    }
    ... on MessagingGroup {
      title: jid
    }
  }
`);

/** A row such as a wiring has no name, only the ids of its chat and agent. Those that still exist are named. */
function Subject({ entry }: { entry: Entry }) {
  const { messaging_group_id: chat, agent_group_id: agent } = (entry.after ?? entry.before) as Record<
    string,
    string | null
  >;
  const either = chat ?? agent;
  const { data } = useData(REFERRED, either ? { chat: chat ?? either, agent: agent ?? either } : null);
  const titles = [data?.chat, data?.agent].flatMap((node) => (node && "title" in node ? node.title : []));
  return [subject(entry), [...new Set(titles)].join(" → ")].filter(Boolean).join(" · ");
}

/** The log has `trigger_rules` as JSON text, and direct SQL may have left it invalid. */
function parseColumn(column: string, row: Row | null | undefined): unknown {
  const value = row?.[column] ?? null;
  try {
    return typeof value === "string" && column === "trigger_rules" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

function changes(entry: Entry) {
  const [before, after] = [entry.before, entry.after] as (Row | null)[];
  return Object.keys({ ...before, ...after })
    .filter((column) => !BOOKKEEPING.includes(column))
    .map((column) => ({ id: column, before: parseColumn(column, before), after: parseColumn(column, after) }))
    .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
}

function RevertButton({ entry }: { entry: Entry }) {
  return (
    <AdminOnly>
      <Button kind="quiet" icon={Undo2} onClick={() => revisionToRevert.set(entry.id)}>
        Revert
      </Button>
    </AdminOnly>
  );
}

function Change({ entry, onClose }: { entry: Entry; onClose: () => void }) {
  const side = (title: string, key: "before" | "after", tone: string) =>
    !!entry[key] && {
      title,
      kind: "fluid" as const,
      cell: (change: Record<typeof key, unknown>) => (
        <pre className="toned" data-tone={tone}>
          {formatValue(change[key])}
        </pre>
      ),
    };
  return (
    <Dialog drawer title={`Revision ${entry.id}`} actions={<RevertButton entry={entry} />} onClose={onClose}>
      <Facts
        facts={{
          [ACTIONS[entry.action][0]]: <Subject entry={entry} />,
          By: entry.actor,
          At: new Date(entry.changedAt).toLocaleString(),
          Row: (
            <code>
              {entry.table} {entry.rowId}
            </code>
          ),
        }}
      />
      <div className="card">
        <Table
          rows={changes(entry)}
          columns={[
            { title: "Column", kind: "fluid", cell: ({ id }) => <pre>{id}</pre> },
            side("Before", "before", "bad"),
            side("After", "after", "good"),
          ]}
        />
      </div>
    </Dialog>
  );
}

export function AuditTable({ filter }: { filter: Schema<"AuditFilter"> }) {
  const [opened, open] = useState<Entry>();
  return (
    <>
      <PagedTable
        query={AUDIT}
        variables={{ filter }}
        onOpen={open}
        empty={
          isFiltered(filter) ? (
            <NoMatch />
          ) : (
            <Empty icon={History} title="No changes yet">
              Every change to the configuration shows here, even one made by direct SQL.
            </Empty>
          )
        }
        columns={[
          {
            title: "Change",
            kind: "fluid",
            cell: (entry) => (
              <div className="row">
                <Badge tone={ACTIONS[entry.action][1]}>{ACTIONS[entry.action][0]}</Badge>
                <button type="button" className="name-link" onClick={() => open(entry)}>
                  <b className="truncate">
                    <Frozen value>
                      <Subject entry={entry} />
                    </Frozen>
                  </b>
                </button>
              </div>
            ),
          },
          {
            title: "Before and after",
            kind: "fluid detail",
            cell: (entry) => (
              <span className="truncate muted">
                {entry.action === "UPDATE" &&
                  changes(entry)
                    .map(({ id, before, after }) => `${humanize(id)}: ${formatValue(before)} → ${formatValue(after)}`)
                    .join(", ")}
              </span>
            ),
          },
          { title: "By", kind: "detail", cell: ({ actor }) => actor },
          { title: "When", sortField: "CREATED_AT", cell: ({ changedAt }) => <DateTime at={changedAt} /> },
          {
            title: "Actions",
            kind: "actions",
            cell: (entry) => (
              <span className="wide-only">
                <RevertButton entry={entry} />
              </span>
            ),
          },
        ]}
      />
      {opened && <Change entry={opened} onClose={() => open(undefined)} />}
    </>
  );
}
