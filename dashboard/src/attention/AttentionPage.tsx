import { CircleCheck } from "lucide-react";
import { Connectors } from "../accounts/Connectors";
import { FailingAgents } from "../agents/SupervisedAgents";
import { usePolling } from "../api/live";
import { Copyable } from "../ui/Button";
import { Card } from "../ui/display";
import { formatCount } from "../ui/format";
import { Page } from "../ui/Page";
import { Await, Empty } from "../ui/states";
import { Approvals, PausedChats, UnwiredChats } from "./chats";
import { FailedEvents } from "./FailedEvents";
import { BlockedReplies, DeadTurns, FailedReplies } from "./failures";
import { UnclaimedTurns, UnsentReplies } from "./overdue";
import { useAttention, type Attention } from "./summary";
import { ToolApprovals } from "./ToolApprovals";

function QuarantinedFiles({ paths }: { paths: string[] }) {
  if (paths.length === 0) return null;
  return (
    <Card
      title="Quarantined memory"
      hint="An erasure moved these files on the server, because they may hold other people's data too. Restore or delete each."
    >
      <div className="stack tight scrollable" tabIndex={0}>
        {paths.map((path) => (
          <Copyable key={path} what="the path" text={path} />
        ))}
      </div>
    </Card>
  );
}

function AllClear({ queues: { waitingTurns, leasedTurns, pendingReplies } }: Attention) {
  const turnCount = waitingTurns + leasedTurns;
  return (
    <Empty icon={CircleCheck} title="All clear">
      {turnCount + pendingReplies > 0
        ? `${formatCount(turnCount, "turn")} and ${formatCount(pendingReplies, "reply", "replies")} are in progress. Any that waits for a minute will show here.`
        : "Approvals, unwired chats, unclaimed work, dead turns and unsent replies will show here."}
    </Empty>
  );
}

export default function AttentionPage() {
  // No event announces a tool approval, and an agent is waiting for the answer.
  usePolling(3);
  return (
    <Page title="Needs attention" summary="What waits for a person's decision">
      <Await loaded={useAttention()}>
        {(attention) =>
          attention.total === 0 ? (
            <AllClear {...attention} />
          ) : (
            <div className="padded narrow stack">
              <Connectors failing />
              <FailingAgents />
              <ToolApprovals />
              <Approvals />
              <PausedChats />
              <UnwiredChats />
              <FailedEvents />
              <DeadTurns />
              <FailedReplies />
              <BlockedReplies />
              <UnclaimedTurns {...attention} />
              <UnsentReplies {...attention} />
              <QuarantinedFiles paths={attention.quarantinedFiles} />
            </div>
          )
        }
      </Await>
    </Page>
  );
}
