import { Link } from "wouter";
import { AgentName } from "../domain/names";
import { paths } from "../domain/paths";
import { sessionTitle } from "../sessions/session";
import { LinkButton } from "../ui/Button";
import { Card, Time } from "../ui/display";
import { formatCount, formatList } from "../ui/format";
import type { Attention } from "./summary";

export function UnclaimedTurns({ overdueSessions, unclaimedCount }: Attention) {
  if (unclaimedCount === 0) return null;
  const unlistedCount = unclaimedCount - overdueSessions.length;
  return (
    <Card
      flush
      title="Waiting for a worker"
      hint="No worker has claimed these messages, or its attempts fail. Check that the agent is running."
    >
      <ul className="items">
        {overdueSessions.map((session) => (
          <li key={session.id} className="row wrap">
            <div className="field grow headline">
              <AgentName agent={session.agentGroup} detail={`In ${sessionTitle(session)}`} />
              <p className="hint indented">
                Last message <Time at={session.lastMessageAt} />
                {session.turns.nodes[0]?.status === "FAILED" && " · The last attempt failed"}
              </p>
            </div>
            <LinkButton href={paths.session(session.id)}>Open session</LinkButton>
          </li>
        ))}
        {unlistedCount > 0 && (
          <li>
            <Link href="/sessions?show=waiting" className="link">
              {formatCount(unlistedCount, "more session")}
            </Link>
          </li>
        )}
      </ul>
    </Card>
  );
}

export function UnsentReplies({ overdueReplies, queues }: Attention) {
  const [oldest] = overdueReplies;
  if (!oldest) return null;
  const accounts = new Set(overdueReplies.map(({ channelType, account }) => `${channelType} · ${account}`));
  return (
    <Card
      title="Waiting for a channel"
      hint="No connector or bridge has sent these replies."
      actions={<LinkButton href="/accounts">Connectors</LinkButton>}
    >
      <p>
        The outbox has {formatCount(queues.pendingReplies, "reply", "replies")}. The oldest, for{" "}
        {formatList([...accounts])}, date from <Time at={oldest.createdAt} />.
      </p>
    </Card>
  );
}
