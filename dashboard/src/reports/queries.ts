import type { TypedDocumentNode } from "urql";
import { graphql } from "../api/graphql";
import { PAGE_INFO } from "../domain/fragments";

export const MESSAGE_STATS = graphql(
  `
    query MessageReport($groupBy: [MessageGroupBy!], $filter: MessageFilter, $timeZone: String, $after: String) {
      page: messageStats(groupBy: $groupBy, filter: $filter, timeZone: $timeZone, first: 100, after: $after) {
        pageInfo {
          ...Paging
        }
        nodes {
          day
          agent
          chat
          account
          outcome
          verdict
          count
        }
      }
    }
  `,
  [PAGE_INFO],
);

export const REPLY_TIME_STATS = graphql(
  `
    query ReplyTimeReport($groupBy: [MessageGroupBy!], $filter: MessageFilter, $timeZone: String, $after: String) {
      page: messageStats(groupBy: $groupBy, filter: $filter, timeZone: $timeZone, first: 100, after: $after) {
        pageInfo {
          ...Paging
        }
        nodes {
          day
          agent
          chat
          account
          count
          repliedCount
          medianReplyMs
          p95ReplyMs
        }
      }
    }
  `,
  [PAGE_INFO],
);

export const TURN_STATS = graphql(
  `
    query TurnReport($groupBy: [TurnGroupBy!], $filter: TurnFilter, $timeZone: String, $after: String) {
      page: turnStats(groupBy: $groupBy, filter: $filter, timeZone: $timeZone, first: 100, after: $after) {
        pageInfo {
          ...Paging
        }
        nodes {
          day
          agent
          chat
          account
          count
          inputTokens
          outputTokens
          costUsd
          failureCount
          medianDurationMs
          p95DurationMs
        }
      }
    }
  `,
  [PAGE_INFO],
);

type NodeOf<Query> = Query extends TypedDocumentNode<{ page: { nodes: (infer Node)[] } }, never> ? Node : never;

/** One group of any report. */
export type Group = Pick<NodeOf<typeof MESSAGE_STATS>, "day" | "agent" | "chat" | "account" | "count"> &
  Partial<NodeOf<typeof MESSAGE_STATS> & NodeOf<typeof REPLY_TIME_STATS> & NodeOf<typeof TURN_STATS>>;
