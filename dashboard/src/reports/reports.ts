import { STORED_OUTCOMES } from "../activity/MessageFilters";
import type { Schema } from "../api/graphql";
import type { Requester } from "../api/hooks";
import { namedAccount, withQuery } from "../domain/paths";
import { VERDICTS, type Term } from "../domain/vocabulary";
import { LOCAL_TIME_ZONE } from "../forms/TimeZoneField";
import { getStartOfDay } from "../ui/dates";
import type { Tone } from "../ui/display";
import { formatMilliseconds, formatNumber, formatUsd } from "../ui/format";
import type { Connection } from "../ui/paging";
import { MESSAGE_STATS, REPLY_TIME_STATS, TURN_STATS, type Group } from "./queries";

export type Dimension = "DAY" | "AGENT" | "CHAT";

export interface ReportQuery {
  dimension: Dimension;
  filter: { agent: string | null; chat: string | null; account: string | null; since: string; until: string | null };
}

export interface Metric {
  label: string;
  /** Its column in the CSV file. */
  column: string;
  getValue: (group: Group) => number | null | undefined;
  format: (value: number) => string;
}

export interface ReportDefinition {
  title: string;
  hint: string;
  loadPage: (request: Requester, query: ReportQuery, after: string | null) => Promise<{ page: Connection<Group> }>;
  /** A further value that splits each group. It is also the name of a filter on the Activity page. */
  category?: { name: "outcome" | "verdict"; terms: Partial<Record<string, Term>> };
  /** The first is charted. */
  metrics: [Metric, ...Metric[]];
  tone: Tone;
  /** Whether the charted metric can be added up over groups. */
  isAdditive: boolean;
  /** Further filters that select the report's messages on the Activity page. */
  messageFilter?: { verdict: Schema<"Verdict"> };
}

const timeZone = LOCAL_TIME_ZONE;

const countMetric = (label: string, column: string, getValue: Metric["getValue"]): Metric => ({
  label,
  column,
  getValue,
  format: formatNumber,
});
const timeMetric = (label: string, column: string, getValue: Metric["getValue"]): Metric => ({
  label,
  column,
  getValue,
  format: formatMilliseconds,
});

const MESSAGE_COUNT = countMetric("Messages", "messages", (group) => group.count);

const loadTurnPage: ReportDefinition["loadPage"] = (request, { dimension, filter }, after) =>
  request(TURN_STATS, { groupBy: [dimension], filter, timeZone, after });

export const REPORTS: Record<string, ReportDefinition> = {
  traffic: {
    title: "Traffic",
    hint: "Messages by outcome. Dropped and held messages are kept for a week.",
    loadPage: (request, { dimension, filter }, after) =>
      request(MESSAGE_STATS, { groupBy: [dimension, "OUTCOME"], filter, timeZone, after }),
    category: { name: "outcome", terms: STORED_OUTCOMES },
    metrics: [MESSAGE_COUNT],
    tone: "neutral",
    isAdditive: true,
  },
  verdicts: {
    title: "Verdicts",
    hint: "A message counts once for each verdict that it received.",
    loadPage: (request, { dimension, filter }, after) =>
      request(MESSAGE_STATS, { groupBy: [dimension, "VERDICT"], filter, timeZone, after }),
    category: { name: "verdict", terms: VERDICTS },
    metrics: [MESSAGE_COUNT],
    tone: "neutral",
    isAdditive: true,
  },
  "reply-time": {
    title: "Time to reply",
    hint: "From a message that woke an agent until the first reply to it was written.",
    loadPage: (request, { dimension, filter }, after) =>
      request(REPLY_TIME_STATS, { groupBy: [dimension], filter: { ...filter, verdict: "WOKE" }, timeZone, after }),
    metrics: [
      timeMetric("Median", "median_reply_ms", (group) => group.medianReplyMs),
      timeMetric("95th percentile", "p95_reply_ms", (group) => group.p95ReplyMs),
      countMetric("Replied to", "replied_messages", (group) => group.repliedCount),
      MESSAGE_COUNT,
    ],
    tone: "accent",
    isAdditive: false,
    messageFilter: { verdict: "WOKE" },
  },
  failures: {
    title: "Failures",
    hint: "Each attempt of an agent is a turn. A failed one may have succeeded on a retry.",
    loadPage: loadTurnPage,
    metrics: [
      countMetric("Failed turns", "failed_turns", (group) => group.failureCount),
      countMetric("Turns", "turns", (group) => group.count),
      timeMetric("Median duration", "median_duration_ms", (group) => group.medianDurationMs),
      timeMetric("95th percentile", "p95_duration_ms", (group) => group.p95DurationMs),
    ],
    tone: "bad",
    isAdditive: true,
    messageFilter: { verdict: "WOKE" },
  },
  cost: {
    title: "Cost",
    hint: "As the agents report it. A turn without a report adds nothing.",
    loadPage: loadTurnPage,
    metrics: [
      { label: "Cost", column: "cost_usd", getValue: (group) => group.costUsd, format: formatUsd },
      countMetric("Turns", "turns", (group) => group.count),
      countMetric("Input tokens", "input_tokens", (group) => group.inputTokens),
      countMetric("Output tokens", "output_tokens", (group) => group.outputTokens),
    ],
    tone: "accent",
    isAdditive: true,
    messageFilter: { verdict: "WOKE" },
  },
};

export async function loadAllGroups(
  request: Requester,
  report: ReportDefinition,
  query: ReportQuery,
  signal?: AbortSignal,
) {
  const groups: Group[] = [];
  let after: string | null = null;
  do {
    const { page }: { page: Connection<Group> } = await report.loadPage(request, query, after);
    groups.push(...page.nodes);
    after = page.pageInfo.hasNextPage ? page.pageInfo.endCursor : null;
  } while (after && !signal?.aborted);
  return groups;
}

/** Returns the path of the Activity page with the messages of `group`. */
export function getMessagesPath({ messageFilter }: ReportDefinition, { filter }: ReportQuery, group: Partial<Group>) {
  const chat = group.chat ? { chat: group.chat, account: group.account } : filter;
  const range = group.day
    ? { since: getStartOfDay(new Date(group.day)), until: getStartOfDay(new Date(group.day), 1) }
    : filter;
  return withQuery("/activity", {
    agent: group.agent ?? filter.agent,
    chat: chat.chat,
    account: chat.account && namedAccount(chat.account),
    outcome: group.outcome,
    verdict: group.verdict ?? messageFilter?.verdict,
    since: range.since,
    until: range.until,
  });
}

export const getCategoryTerm = (
  { terms }: NonNullable<ReportDefinition["category"]>,
  key: string | null | undefined,
): Term => terms[key ?? ""] ?? { label: "No candidate" };
