import { Bot, Plus } from "lucide-react";
import { useLocation, useParams } from "wouter";
import { graphql } from "../api/graphql";
import { AGENT_REF, PAGE_INFO } from "../domain/fragments";
import { AgentLink } from "../domain/names";
import { paths } from "../domain/paths";
import { CLASSIFICATIONS } from "../domain/vocabulary";
import { DialogButton } from "../ui/Button";
import { Badge, DateTime } from "../ui/display";
import { formatNumber } from "../ui/format";
import { ListPage } from "../ui/ListPage";
import { Empty } from "../ui/states";
import { AgentPage } from "./AgentPage";
import { NewAgent } from "./NewAgent";

const AGENTS = graphql(
  `
    query Agents($search: String, $after: String, $orderBy: ConfigurationOrder) {
      page: agentGroups(filter: { search: $search }, after: $after, orderBy: $orderBy) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...AgentRef
          createdAt
          description
          model
          isMain
          classificationCeiling
          wirings(first: 0) {
            totalCount
          }
        }
      }
    }
  `,
  [PAGE_INFO, AGENT_REF],
);

export default function AgentsPage() {
  const { slug, tab } = useParams();
  const [, navigate] = useLocation();
  const open = (slug: string) => navigate(paths.agent(slug));
  if (slug) return <AgentPage slug={slug} tab={tab} />;
  return (
    <ListPage
      title="Agents"
      summary="Each has its own workspace, memory and instructions"
      actions={
        <DialogButton kind="primary" icon={Plus} dialog={(close) => <NewAgent onClose={close} onCreated={open} />}>
          New agent
        </DialogButton>
      }
      query={AGENTS}
      onOpen={(agent) => open(agent.slug)}
      empty={
        <Empty icon={Bot} title="No agents yet">
          Create one, then connect a chat to it.
        </Empty>
      }
      columns={[
        {
          title: "Agent",
          sortField: "NAME",
          kind: "fluid",
          cell: (agent) => (
            <div className="row">
              <AgentLink agent={agent} />
              {agent.isMain && <Badge tone="accent">Main</Badge>}
            </div>
          ),
        },
        {
          title: "Description",
          kind: "fluid detail",
          cell: (agent) => <span className="truncate muted">{agent.description}</span>,
        },
        { title: "Model", kind: "fluid detail", cell: (agent) => <span className="truncate">{agent.model}</span> },
        { title: "Ceiling", kind: "detail", cell: (agent) => CLASSIFICATIONS[agent.classificationCeiling].label },
        { title: "Chats", cell: (agent) => formatNumber(agent.wirings.totalCount) },
        {
          title: "Created",
          kind: "detail",
          sortField: "CREATED_AT",
          cell: ({ createdAt }) => <DateTime at={createdAt} />,
        },
      ]}
    />
  );
}
