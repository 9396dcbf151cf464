import { List, Waypoints, X } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { ConnectButton } from "../connect/ConnectButton";
import { normalizeSearch } from "../domain/addresses";
import { PAGE_INFO } from "../domain/fragments";
import type { ChatKey } from "../domain/paths";
import { FINDING } from "../isolation/finding";
import { Findings } from "../isolation/Findings";
import { POLICIES } from "../policies/policy";
import { Badge, Callout } from "../ui/display";
import { SearchBox, Segments } from "../ui/filters";
import { formatCount, formatNumber } from "../ui/format";
import { useDebounced, useParam } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Pager, usePaging } from "../ui/paging";
import { Await, NoMatch } from "../ui/states";
import { WiringsTable } from "../wirings/WiringsTable";
import { Canvas } from "./Canvas";
import { Legend } from "./Legend";
import NodeDrawer from "./NodeDrawer";
import { PolicyLegend } from "./PolicyLegend";
import { usePulses } from "./pulses";
import { agentsOf, toGraph } from "./toGraph";
import { useView, type Scope } from "./view";
import { Welcome } from "./Welcome";

const TOTALS = graphql(`
  query MapTotals {
    agents: agentGroups(first: 0) {
      totalCount
    }
    chats: messagingGroups(first: 0) {
      totalCount
    }
    wirings(first: 0) {
      totalCount
    }
  }
`);
const FINDINGS = graphql(
  `
    query MapFindings($filter: FindingFilter, $after: String) {
      page: findings(first: 10, after: $after, filter: $filter) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...Found
        }
      }
    }
  `,
  [PAGE_INFO, FINDING],
);

const MARKS = graphql(
  `
    query MapMarks($agents: [String!]) {
      findings(first: 100, filter: { agents: $agents, minSeverity: WARNING }) {
        nodes {
          ...Found
        }
      }
    }
  `,
  [FINDING],
);

const focusOf = ({ agent, chat, account }: Scope) => ({
  agent: agent || null,
  chat: chat || null,
  account: account || null,
});

function Diagram({ scope }: { scope: Scope }) {
  const [, navigate] = useLocation();
  const [, openWiring] = useParam("wiring", { replace: false });
  const [, openRule] = useParam("rule", { replace: false });
  const [node, openNode] = useState<string | ChatKey>();
  const handlers = { isAdmin: useIsAdmin(), navigate, openWiring, openRule, openAgent: openNode, openChat: openNode };
  const paging = usePaging("map", scope);
  const loaded = useView(scope, paging.after);
  const policies = useData(POLICIES, {}).data?.page.nodes ?? [];
  const pulses = usePulses(loaded.data);
  const filter = focusOf(scope);
  const findingsPaging = usePaging("findings", filter);
  const findings = useData(FINDINGS, { filter, after: findingsPaging.after }).data?.page;
  const drawn = loaded.data && agentsOf(loaded.data).map(({ slug }) => slug);
  const marks = useData(MARKS, drawn && findings?.totalCount ? { agents: drawn } : null).data?.findings.nodes ?? [];

  return (
    <div className="with-panel">
      <section key={JSON.stringify([scope, paging.after])} className="map-scroll" aria-label="Map">
        <Await loaded={loaded}>
          {(view) => {
            const graph = toGraph(view, marks, policies, handlers);
            if (graph.sources.length + graph.agents.length === 0) return <NoMatch />;
            return (
              <>
                {view.note && <p className="pager">{view.note}</p>}
                {view.pager && <Pager paging={paging} {...view.pager} />}
                <Canvas graph={graph} pulses={pulses} />
              </>
            );
          }}
        </Await>
      </section>
      <section className="side-panel stack" aria-label="Isolation" tabIndex={0}>
        <div className="stack tight">
          <h2>Isolation levels</h2>
          <Legend />
        </div>
        <PolicyLegend policies={policies} />
        {findings && (
          <div className="stack tight">
            <h2 className="row">
              Findings {findings.totalCount > 0 && <Badge tone="warn">{formatNumber(findings.totalCount)}</Badge>}
            </h2>
            {findings.totalCount === 0 && <Callout tone="good">Nothing to look at.</Callout>}
            <Findings findings={{ nodes: findings.nodes }} linked={!scope.agent} />
            <Pager paging={findingsPaging} page={findings} />
          </div>
        )}
      </section>
      {node && <NodeDrawer node={node} onClose={() => openNode(undefined)} />}
    </div>
  );
}

export default function MapPage() {
  const [search, setSearch] = useParam("q");
  const [agent] = useParam("agent");
  const [chat] = useParam("chat");
  const [account] = useParam("account");
  const [view, setView] = useParam<"table">("view");
  const settled = useDebounced(search);
  const scope = { search: search && normalizeSearch(settled), agent, chat, account };
  const totals = useData(TOTALS, {});
  const { agents, chats, wirings } = totals.data ?? {};
  if (!agents || !chats || !wirings || agents.totalCount + chats.totalCount === 0) {
    return (
      <Page title="Map">
        <Await loaded={totals}>{() => <Welcome />}</Await>
      </Page>
    );
  }

  const toolbar = (
    <>
      <SearchBox label="Search chats and agents" value={search} onChange={setSearch} />
      {!search && (agent || chat) && (
        <Link href="/" className="button focus-chip" title="Show everything">
          <span className="truncate">Focus: {agent || chat}</span>
          <X />
        </Link>
      )}
      <span className="grow wide-only" />
      <Segments
        label="View"
        options={{ map: { label: "Map", icon: Waypoints }, table: { label: "Table", icon: List } }}
        value={view || "map"}
        onChange={(chosen) => setView(chosen === "table" ? chosen : "")}
      />
    </>
  );
  const summary = [
    formatCount(agents.totalCount, "agent"),
    formatCount(chats.totalCount, "chat"),
    formatCount(wirings.totalCount, "wiring"),
  ].join(" · ");
  return (
    <Page title="Map" summary={summary} actions={<ConnectButton />} toolbar={toolbar}>
      {view === "table" ? (
        <WiringsTable filter={search ? { search: normalizeSearch(search) } : focusOf(scope)} />
      ) : (
        <Diagram scope={scope} />
      )}
    </Page>
  );
}
