import { graphql, type ResultOf } from "../api/graphql";
import { PAGE_INFO } from "../domain/fragments";
import { Name, PlatformIcon } from "../domain/names";
import { Time } from "../ui/display";
import { formatCount } from "../ui/format";
import { Queue } from "./Queue";
import { RecoveryActions } from "./RecoveryActions";

const FAILED_EVENTS = graphql(
  `
    query FailedEvents($after: String) {
      page: failedEvents(first: 10, after: $after) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          status
          channelType
          account
          sender
          error
          attempts
          createdAt
        }
      }
    }
  `,
  [PAGE_INFO],
);
const RETRY = graphql(`
  mutation RetryEvents($ids: [ID!]!) {
    done: retryFailedEvents(ids: $ids) {
      id
    }
  }
`);
const DISCARD = graphql(`
  mutation DiscardEvents($ids: [ID!]!) {
    done: discardFailedEvents(ids: $ids) {
      id
    }
  }
`);

type FailedEvent = ResultOf<typeof FAILED_EVENTS>["page"]["nodes"][number];

const describeEvent = ({ status, channelType, account, sender, error, attempts, createdAt }: FailedEvent) => (
  <>
    <Name
      icon={<PlatformIcon address={`${channelType}:`} />}
      title={`${channelType} · ${account}`}
      detail={sender ? `From ${sender}` : "From an unidentified sender"}
    />
    <div className="indented">
      <span className="hint error clamp">{error}</span>
      <p className="hint">
        <Time at={createdAt} /> · {status === "PENDING" ? "Retry pending" : formatCount(attempts, "attempt")}
      </p>
    </div>
  </>
);

export function FailedEvents() {
  const renderActions = (events: FailedEvent[]) => (
    <RecoveryActions
      items={events}
      describe={describeEvent}
      consequence="The event is deleted, and no agent receives it."
      discard={DISCARD}
      retry={RETRY}
    />
  );
  return (
    <Queue
      title="Failed events"
      hint="A connector could not read or route these. They are kept for 7 days."
      query={FAILED_EVENTS}
      describe={describeEvent}
      actions={(event) => renderActions([event])}
      bulk={renderActions}
    />
  );
}
