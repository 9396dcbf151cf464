import { graphql, type ResultOf } from "../api/graphql";
import type { Loaded } from "../api/hooks";
import { MessageText } from "../domain/MessageText";
import { OUTCOMES } from "../domain/vocabulary";
import { Callout } from "../ui/display";
import { formatCount, formatList, formatNumber } from "../ui/format";

export const REPLAY = graphql(`
  fragment ReplayReport on Replay {
    isTruncated
    messageCount
    changedCount
    reroutedCount
    noLongerAnsweredCount
    newlyAnsweredCount
    unknownCount
    changes(first: 5) {
      nodes {
        messageId
        message {
          chat
          text
        }
        before {
          ...ReplayRoute
        }
        after {
          ...ReplayRoute
        }
      }
    }
  }
  fragment ReplayRoute on ReplayedRoute {
    outcome
    wokenAgents
    sessions
  }
`);

type ReplayReport = ResultOf<typeof REPLAY>;
type Route = ReplayReport["changes"]["nodes"][number]["before"];

function describeRoute(route: Route, other: Route) {
  if (!route) return "unknown";
  if (route.outcome !== "DELIVERED") return OUTCOMES[route.outcome].label.toLowerCase();
  const agents = route.wokenAgents.join(", ");
  if (!agents) return `context in ${route.sessions.join(", ")}`;
  return `wakes ${agents === other?.wokenAgents.join(", ") ? route.sessions.join(", ") : agents}`;
}

function describeReport(report: ReplayReport) {
  const { messageCount, changedCount, reroutedCount, noLongerAnsweredCount, newlyAnsweredCount } = report;
  if (messageCount === 0) return "There are no messages from the last week to replay.";
  const effects: [number, string][] = [
    [reroutedCount, "would go to another agent"],
    [noLongerAnsweredCount, "would no longer be answered"],
    [newlyAnsweredCount, "would now be answered"],
    [changedCount - reroutedCount - noLongerAnsweredCount - newlyAnsweredCount, "would be stored differently"],
    [report.unknownCount, "cannot be evaluated without the text, which was not kept"],
  ];
  const phrases = effects.flatMap(([count, effect]) => (count > 0 ? `${formatNumber(count)} ${effect}` : []));
  const period = report.isTruncated ? "the newest" : "last week's";
  return `Of ${period} ${formatCount(messageCount, "message")}, ${formatList(phrases) || "none would change"}.`;
}

/** What a change would have done to last week's messages. */
export function Replay({ loaded: { data: report, error, isStale } }: { loaded: Loaded<ReplayReport> }) {
  const isCurrent = report && !isStale;
  return (
    <section aria-label="Replay">
      <Callout tone={isCurrent && report.changedCount > 0 ? "warn" : "neutral"}>
        {isCurrent ? (
          <strong>{describeReport(report)}</strong>
        ) : error ? (
          `The replay failed: ${error.message}`
        ) : (
          "Replaying last week's messages…"
        )}
        {isCurrent && report.changedCount > 0 && (
          <details>
            <summary className="hint">Examples</summary>
            {report.changes.nodes.map(({ messageId, message, before, after }) => (
              <div key={messageId}>
                <MessageText text={message?.text ?? null} className="truncate" />
                <p className="hint">
                  {message?.chat}: {describeRoute(before, after)} → {describeRoute(after, before)}
                </p>
              </div>
            ))}
          </details>
        )}
      </Callout>
    </section>
  );
}
