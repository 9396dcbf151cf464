import { Waypoints } from "lucide-react";
import { useLocation } from "wouter";
import { graphql } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { ConnectButton } from "../connect/ConnectButton";
import { paths } from "../domain/paths";
import { DeleteButton } from "../isolation/DeleteButton";
import { FindingsCard } from "../isolation/Findings";
import { SessionsTable } from "../sessions/SessionsTable";
import { TestChat } from "../testChat/TestChat";
import { LinkButton } from "../ui/Button";
import { Badge, Card } from "../ui/display";
import { Page } from "../ui/Page";
import { Await, Missing } from "../ui/states";
import { WiringsTable } from "../wirings/WiringsTable";
import { AGENT, type Agent } from "./agent";
import { AgentForm } from "./AgentForm";
import { Instructions } from "./Instructions";
import { Links } from "./Links";
import { AgentProcesses } from "./SupervisedAgents";

const DELETE = graphql(`
  mutation DeleteAgent($slug: String!) {
    deleteAgentGroup(slug: $slug, cascade: true)
  }
`);

function Overview({ agent }: { agent: Agent }) {
  return (
    <div className="padded split aside-right">
      <Card title="Settings">
        <AgentForm agent={agent} />
      </Card>
      <div className="stack">
        <FindingsCard filter={{ agent: agent.slug }} />
        <Links agent={agent} />
        <AgentProcesses slug={agent.slug} />
      </div>
    </div>
  );
}

export function AgentPage({ slug, tab }: { slug: string; tab?: string }) {
  const [, navigate] = useLocation();
  const request = useRequest();
  const loaded = useData(AGENT, { slug });
  const agent = loaded.data?.agent;
  const isAdmin = useIsAdmin();
  const home = paths.agent(slug);
  const tabs = agent && [
    { title: "Overview", href: home },
    { title: "Instructions", href: `${home}/instructions` },
    { title: "Wirings", href: `${home}/wirings`, count: agent.wirings.totalCount },
    { title: "Sessions", href: `${home}/sessions` },
    ...(isAdmin ? [{ title: "Test chat", href: paths.testChat(slug) }] : []),
  ];
  const actions = agent && (
    <>
      <DeleteButton
        what="agent"
        change={{ deleteAgentGroup: slug }}
        run={() => request(DELETE, { slug }).then(() => navigate("/agents"))}
      >
        {agent.name} is deleted permanently.
      </DeleteButton>
      <LinkButton icon={Waypoints} href={paths.agentOnMap(slug)}>
        On the map
      </LinkButton>
      <ConnectButton agent={slug} />
    </>
  );
  return (
    <Page
      title={agent?.name ?? slug}
      parent={{ title: "Agents", href: "/agents" }}
      badges={agent?.isMain && <Badge tone="accent">Main</Badge>}
      tabs={tabs ?? undefined}
      actions={actions}
    >
      <Await loaded={loaded}>
        {({ agent, settings }) => {
          if (!agent) return <Missing what="agent" />;
          if (tab === "instructions") return <Instructions agent={agent} global={settings.globalInstructions} />;
          if (tab === "test" && isAdmin) return <TestChat key={slug} agent={agent} />;
          if (tab === "wirings") return <WiringsTable filter={{ agent: slug }} />;
          if (tab === "sessions") return <SessionsTable filter={{ agent: slug }} />;
          return <Overview agent={agent} />;
        }}
      </Await>
    </Page>
  );
}
