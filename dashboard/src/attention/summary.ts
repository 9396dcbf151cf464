import { graphql, type ResultOf } from "../api/graphql";
import { useData, type Loaded } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { SESSION_ROW } from "../sessions/session";
import { clock } from "../ui/display";

const SUMMARY = graphql(
  `
    query AttentionSummary($isAdmin: Boolean!) {
      connectors {
        state
      }
      supervisedAgents {
        state
      }
      toolApprovals(first: 0, filter: { status: PENDING }) {
        totalCount
      }
      quarantinedFiles @include(if: $isAdmin)
      queues {
        waitingTurns
        longestTurnWaitSeconds
        leasedTurns
        deadTurns
        pendingReplies
        longestReplyWaitSeconds
        stuckReplies
        approvals
      }
      paused: messagingGroups(first: 0, filter: { paused: true }) {
        totalCount
      }
      unwired: messagingGroups(first: 0, filter: { hasRoute: false, blocked: false }) {
        totalCount
      }
      failedEvents(first: 0) {
        totalCount
      }
      waiting: sessions(first: 10, filter: { waiting: true }, orderBy: { field: CREATED_AT }) {
        nodes {
          ...SessionRow
          turns(first: 1) {
            nodes {
              status
            }
          }
        }
      }
      pending: outboundMessages(first: 10, filter: { status: PENDING }, orderBy: { field: CREATED_AT }) {
        nodes {
          id
          channelType
          account
          createdAt
        }
      }
      testReplies: outboundMessages(first: 1, filter: { status: PENDING, channelType: "dashboard" }) {
        nodes {
          id
        }
      }
    }
  `,
  [SESSION_ROW],
);

/** Work that has waited this long for a worker or a channel needs attention. */
const OVERDUE_SECONDS = 60;

function summarize(data: ResultOf<typeof SUMMARY>, now: number) {
  const { connectors, quarantinedFiles = [], queues, paused, unwired, failedEvents } = data;
  const isOverdue = (at: string) => now - Date.parse(at) >= OVERDUE_SECONDS * 1000;
  const isTurnQueueOverdue = queues.longestTurnWaitSeconds >= OVERDUE_SECONDS;
  // The queue's age omits a session that waits for a retry, and `lastMessageAt` one that keeps receiving messages.
  const overdueSessions = data.waiting.nodes.filter(
    ({ turns, lastMessageAt }) =>
      turns.nodes[0]?.status !== "LEASED" && (isTurnQueueOverdue || isOverdue(lastMessageAt)),
  );
  const overdueReplies = data.pending.nodes.filter(({ createdAt }) => isOverdue(createdAt));
  const unclaimedCount = Math.max(overdueSessions.length, isTurnQueueOverdue ? queues.waitingTurns : 0);
  const counts = [
    [...connectors, ...data.supervisedAgents].filter(({ state }) => state === "FAILING").length,
    data.toolApprovals.totalCount + queues.approvals + queues.deadTurns + queues.stuckReplies,
    paused.totalCount + unwired.totalCount + failedEvents.totalCount,
    quarantinedFiles.length + unclaimedCount + Math.min(overdueReplies.length, 1),
  ];
  return {
    total: counts.reduce((sum, count) => sum + count),
    testReplyId: data.testReplies.nodes[0]?.id,
    queues,
    quarantinedFiles,
    overdueSessions,
    overdueReplies,
    unclaimedCount,
  };
}

export type Attention = ReturnType<typeof summarize>;

/** Returns what waits for an operator. */
export function useAttention(): Loaded<Attention> {
  const loaded = useData(SUMMARY, { isAdmin: useIsAdmin() });
  const now = clock.useValue();
  return { ...loaded, data: loaded.data && summarize(loaded.data, now) };
}
