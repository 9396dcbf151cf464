import { MessageSquareText } from "lucide-react";
import { Link, useLocation } from "wouter";
import { graphql, type Schema } from "../api/graphql";
import { useTraffic } from "../api/live";
import { isFiltered } from "../domain/filters";
import { PAGE_INFO } from "../domain/fragments";
import { AgentLink, Name, PlatformIcon, TermBadge } from "../domain/names";
import { paths } from "../domain/paths";
import { CLASSIFICATIONS, SESSION_MODES } from "../domain/vocabulary";
import { Badge, DateTime } from "../ui/display";
import { formatNumber } from "../ui/format";
import { Empty, NoMatch } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { SESSION_ROW, sessionTitle } from "./session";

const SESSIONS = graphql(
  `
    query Sessions($filter: SessionFilter, $after: String, $orderBy: SessionOrder) {
      page: sessions(filter: $filter, after: $after, orderBy: $orderBy) {
        pageInfo {
          ...Paging
        }
        nodes {
          ...SessionRow
        }
      }
    }
  `,
  [PAGE_INFO, SESSION_ROW],
);

export function SessionState({ session }: { session: { status: Schema<"SessionStatus">; waiting: boolean } }) {
  if (session.waiting) return <Badge tone="accent">Waiting for the agent</Badge>;
  return session.status === "CLOSED" ? <Badge>Closed</Badge> : <Badge tone="good">Active</Badge>;
}

export function SessionsTable({ filter }: { filter: Schema<"SessionFilter"> }) {
  const [, navigate] = useLocation();
  useTraffic();
  return (
    <PagedTable
      query={SESSIONS}
      variables={{ filter }}
      onOpen={({ id }) => navigate(paths.session(id))}
      empty={
        isFiltered(filter, "agent", "chat", "account") ? (
          <NoMatch />
        ) : (
          <Empty icon={MessageSquareText} title="No sessions yet">
            A session opens when a message first reaches an agent.
          </Empty>
        )
      }
      columns={[
        {
          title: "Session",
          kind: "fluid",
          cell: (session) => (
            <Link href={paths.session(session.id)} className="name-link">
              <Name
                icon={<PlatformIcon address={session.messagingGroup?.jid ?? ""} />}
                title={sessionTitle(session)}
                detail={[SESSION_MODES[session.mode].label, session.messagingGroup && session.label]
                  .filter(Boolean)
                  .join(" · ")}
              />
            </Link>
          ),
        },
        !filter.agent && { title: "Agent", kind: "fluid", cell: (session) => <AgentLink agent={session.agentGroup} /> },
        { title: "State", kind: "detail", cell: (session) => <SessionState session={session} /> },
        { title: "Taint", kind: "detail", cell: (session) => <TermBadge term={CLASSIFICATIONS[session.taint]} /> },
        { title: "Messages", kind: "detail", cell: (session) => formatNumber(session.lastSeq) },
        {
          title: "Last message",
          kind: "detail",
          sortField: "LAST_MESSAGE_AT",
          cell: (session) => <DateTime at={session.lastMessageAt} />,
        },
      ]}
    />
  );
}
