import { Link } from "wouter";
import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { useData } from "../api/hooks";
import { Name, TermBadge } from "../domain/names";
import { paths } from "../domain/paths";
import type { Term } from "../domain/vocabulary";
import { Copyable } from "../ui/Button";
import { Card } from "../ui/display";
import { formatCount } from "../ui/format";

const SUPERVISED_AGENTS = graphql(`
  query SupervisedAgents {
    supervisedAgents {
      agent
      node
      protocol
      sandbox
      state
      restartCount
      lastError
    }
  }
`);

const STATES: Record<Schema<"SupervisedAgentState">, Term> = {
  RUNNING: { label: "Running", tone: "good" },
  FAILING: { label: "Failing", tone: "bad" },
  STOPPED: { label: "Stopped", hint: "Its node has stopped." },
};

type SupervisedAgent = ResultOf<typeof SUPERVISED_AGENTS>["supervisedAgents"][number];

function StateList({ processes }: { processes: SupervisedAgent[] }) {
  return (
    <ul className="items">
      {processes.map(({ agent, node, protocol, sandbox, state, restartCount, lastError }) => (
        <li key={`${agent} ${node}`} className="field">
          <div className="row">
            <Link href={paths.agent(agent)} className="name-link grow">
              <Name
                title={`${agent} on ${node}`}
                detail={[protocol, sandbox, restartCount > 0 && formatCount(restartCount, "restart")]
                  .filter(Boolean)
                  .join(" · ")}
              />
            </Link>
            <TermBadge term={STATES[state]} />
          </div>
          {lastError && (
            <p className={state === "FAILING" ? "hint error" : "hint"}>
              {state === "FAILING" ? lastError : `Earlier error: ${lastError}`}
            </p>
          )}
        </li>
      ))}
    </ul>
  );
}

export function FailingAgents() {
  const processes = useData(SUPERVISED_AGENTS, {}).data?.supervisedAgents.filter(({ state }) => state === "FAILING");
  if (!processes?.length) return null;
  return (
    <Card flush title="Failing agents" hint="Set in patchbay.toml, in the data directory.">
      <StateList processes={processes} />
    </Card>
  );
}

/** The state of the agent `slug` on each node that runs it, or else how to run it. */
export function AgentProcesses({ slug }: { slug: string }) {
  const processes = useData(SUPERVISED_AGENTS, {}).data?.supervisedAgents.filter(({ agent }) => agent === slug);
  if (!processes) return null;
  return processes.length > 0 ? (
    <Card flush title="Processes" hint="The server runs it, as patchbay.toml says.">
      <StateList processes={processes} />
    </Card>
  ) : (
    <Card title="Run it" hint="Any command can be the agent.">
      <Copyable what="the command" text={`patchbay run --agent ${slug} -- COMMAND`} />
    </Card>
  );
}
