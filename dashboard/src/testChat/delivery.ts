import { useEffect, useEffectEvent } from "react";
import { graphql } from "../api/graphql";
import { useAction, useRequest } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";

const CLAIM = graphql(`
  mutation ClaimTestReplies {
    claimOutbound(channelType: "dashboard", limit: 100, leaseSeconds: 5, acceptsFiles: true) {
      id
    }
  }
`);

const ACKNOWLEDGE = graphql(`
  mutation AcknowledgeTestReplies($inputs: [AckOutboundInput!]!) {
    ackOutbounds(inputs: $inputs) {
      error {
        code
      }
    }
  }
`);

const RETRY_MS = 5000;

/**
 * Acts as the channel of the test chats while one has the pending reply `replyId`. A test chat reads its replies
 * from the outbox, so any admin's browser may acknowledge them.
 */
export function useTestReplyDelivery(replyId: string | undefined) {
  const request = useRequest();
  const isAdmin = useIsAdmin();
  const { execute } = useAction();
  const deliver = useEffectEvent(() =>
    execute(async () => {
      for (let inputs; (inputs = (await request(CLAIM, {})).claimOutbound).length > 0;)
        await request(ACKNOWLEDGE, { inputs });
    }),
  );
  useEffect(() => {
    if (!isAdmin || !replyId) return;
    queueMicrotask(deliver);
    const timer = setInterval(deliver, RETRY_MS);
    return () => clearInterval(timer);
  }, [isAdmin, replyId]);
}
