import { Cable, PanelRightOpen } from "lucide-react";
import { graphql, type Schema } from "../api/graphql";
import { AGENT_REF, CHAT_REF, PAGE_INFO, TRIGGER_SUMMARY } from "../domain/fragments";
import { AgentLink, ChatLink, chatTitle, LevelBadge } from "../domain/names";
import { SESSION_MODES } from "../domain/vocabulary";
import { IconButton } from "../ui/Button";
import { DateTime } from "../ui/display";
import { useParam } from "../ui/hooks";
import { Empty, NoMatch } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { describeTrigger } from "./trigger";

const WIRINGS = graphql(
  `
    query Wirings($filter: WiringFilter, $after: String, $orderBy: RouteOrder) {
      page: wirings(filter: $filter, after: $after, orderBy: $orderBy) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          enabled
          isolationLevel
          sessionMode
          sessionName
          priority
          updatedAt
          triggerRules {
            ...TriggerSummary
          }
          agentGroup {
            ...AgentRef
          }
          messagingGroup {
            ...ChatRef
          }
        }
      }
    }
  `,
  [PAGE_INFO, TRIGGER_SUMMARY, AGENT_REF, CHAT_REF],
);

export function WiringsTable({ filter }: { filter: Schema<"WiringFilter"> }) {
  const [, open] = useParam("wiring", { replace: false });
  return (
    <PagedTable
      query={WIRINGS}
      variables={{ filter }}
      onOpen={({ id }) => open(id)}
      empty={
        filter.search || filter.sessionMode ? (
          <NoMatch />
        ) : (
          <Empty icon={Cable} title="No wirings yet">
            A wiring lets one agent hear one chat.
          </Empty>
        )
      }
      columns={[
        !filter.chat && { title: "Chat", kind: "fluid", cell: (wiring) => <ChatLink chat={wiring.messagingGroup} /> },
        !filter.agent && { title: "Agent", kind: "fluid", cell: (wiring) => <AgentLink agent={wiring.agentGroup} /> },
        { title: "Isolation", kind: "detail", cell: (wiring) => <LevelBadge level={wiring.isolationLevel} /> },
        {
          title: "Wakes",
          kind: "fluid detail",
          cell: (wiring) => <span className="truncate">{describeTrigger(wiring)}</span>,
        },
        {
          title: "Sessions",
          kind: "detail",
          cell: ({ sessionMode }) => (
            <span title={SESSION_MODES[sessionMode].hint}>{SESSION_MODES[sessionMode].label}</span>
          ),
        },
        { title: "Priority", kind: "detail", sortField: "PRIORITY", cell: (wiring) => wiring.priority },
        {
          title: "Changed",
          kind: "detail",
          sortField: "UPDATED_AT",
          cell: (wiring) => <DateTime at={wiring.updatedAt} />,
        },
        {
          title: "Actions",
          kind: "actions",
          cell: ({ id, messagingGroup, agentGroup }) => (
            <IconButton
              icon={PanelRightOpen}
              label={`Open the wiring of ${chatTitle(messagingGroup)} to ${agentGroup.name}`}
              onClick={() => open(id)}
            />
          ),
        },
      ]}
    />
  );
}
