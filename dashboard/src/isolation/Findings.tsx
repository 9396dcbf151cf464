import { Link } from "wouter";
import { graphql, type Schema } from "../api/graphql";
import { useData } from "../api/hooks";
import { paths } from "../domain/paths";
import { Callout, Card } from "../ui/display";
import { formatNumber, humanize } from "../ui/format";
import { FINDING, type Finding } from "./finding";

const FINDINGS = graphql(
  `
    query Findings($filter: FindingFilter) {
      findings(first: 5, filter: $filter) {
        totalCount
        nodes {
          ...Found
        }
      }
    }
  `,
  [FINDING],
);

const TONES = { ERROR: "bad", WARNING: "warn", INFO: "neutral" } as const;

interface Props {
  findings: { nodes: Finding[]; totalCount?: number };
  /** Gives each a link to its agent on the map. */
  linked?: boolean;
}

export function Findings({ findings: { nodes, totalCount = 0 }, linked }: Props) {
  if (nodes.length === 0) return null;
  return (
    <ul className="stack tight findings">
      {nodes.map(({ key, kind, severity, message, fix, agents: [agent] }) => (
        <li key={key}>
          <Callout tone={TONES[severity]}>
            <strong>{humanize(kind)}</strong>
            <span>{message}</span>
            <p className="hint">
              {fix} {linked && agent && <Link href={paths.agentOnMap(agent)}>Show</Link>}
            </p>
          </Callout>
        </li>
      ))}
      {totalCount > nodes.length && <li className="hint">And {formatNumber(totalCount - nodes.length)} more.</li>}
    </ul>
  );
}

export function FindingsCard({ filter }: { filter: Schema<"FindingFilter"> }) {
  const findings = useData(FINDINGS, { filter }).data?.findings;
  if (!findings?.totalCount) return null;
  return (
    <Card title="Findings">
      <Findings findings={findings} />
    </Card>
  );
}
