import { useEffect, useEffectEvent } from "react";
import { useClient, type TypedDocumentNode } from "urql";
import { refresh } from "./client";
import { graphql } from "./graphql";

/** More events than this in a second, and a subscription rests for one, which spares the server and the page. */
const MAX_EVENTS_PER_SECOND = 50;
const SECOND = 1000;

/** Calls `onEvent` for the events of a subscription, without rendering. Under a flood it gets a sample of them. */
export function useEvents<Data>(
  subscription: TypedDocumentNode<Data, Record<string, never>>,
  onEvent: (data: Data) => void,
) {
  const client = useClient();
  const handle = useEffectEvent(onEvent);
  useEffect(() => {
    let current: { unsubscribe: () => void } | undefined;
    let seen = 0;
    function listen() {
      seen = 0;
      current ??= client.subscription(subscription, {}).subscribe(({ data, error }) => {
        if (data) handle(data);
        if (!error && ++seen < MAX_EVENTS_PER_SECOND) return;
        current?.unsubscribe();
        current = undefined;
      });
    }
    listen();
    const timer = setInterval(listen, SECOND);
    return () => {
      clearInterval(timer);
      current?.unsubscribe();
    };
  }, [client, subscription]);
}

let isThrottled = false;
let hasPendingRefresh = false;

/** Refreshes at once, and then at most once a second. */
function refreshSoon() {
  hasPendingRefresh = isThrottled;
  if (isThrottled) return;
  if (!document.hidden) refresh();
  isThrottled = true;
  setTimeout(() => {
    isThrottled = false;
    if (hasPendingRefresh) refreshSoon();
  }, SECOND);
}

export function usePolling(seconds: number) {
  useEffect(() => {
    const timer = setInterval(refreshSoon, seconds * SECOND);
    return () => clearInterval(timer);
  }, [seconds]);
}

document.addEventListener("visibilitychange", refreshSoon);

const TOPOLOGY = graphql(`
  subscription TopologyChanged {
    topologyChanged {
      revision
    }
  }
`);
const APPROVALS = graphql(`
  subscription ApprovalChanged {
    approvalChanged {
      id
    }
  }
`);
const FAILURES = graphql(`
  subscription FailureRaised {
    failureRaised {
      __typename
    }
  }
`);
const MESSAGES = graphql(`
  subscription MessageArrived {
    messageRouted {
      id
    }
  }
`);

/** Keeps every page current with the configuration and with what needs attention. */
export function useLiveUpdates() {
  useEvents(TOPOLOGY, refreshSoon);
  useEvents(APPROVALS, refreshSoon);
  useEvents(FAILURES, refreshSoon);
  // No event tells of a connector's state, or of a pause that ends by itself.
  usePolling(20);
}

/** Also follows messages, for as long as a page shows them. */
export function useTraffic(pollingSeconds = 3) {
  useEvents(MESSAGES, refreshSoon);
  // Nor does one tell of a turn or a reply that goes well.
  usePolling(pollingSeconds);
}
