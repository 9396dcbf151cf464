import type { ResultOf } from "../api/graphql";
import type { TRIGGER, TRIGGER_SUMMARY } from "../domain/fragments";
import { ENGAGE } from "../domain/vocabulary";

export type Trigger = Omit<ResultOf<typeof TRIGGER>, "error">;

export const DEFAULT_TRIGGER: Trigger = {
  engage: "MENTION",
  pattern: null,
  names: [],
  includeSenders: [],
  excludeSenders: [],
  senderScope: "ALL",
  whenIgnored: "DROP",
  allowBots: false,
  stickySeconds: 600,
  stickyThreadSeconds: 86400,
  debounceMs: null,
};

/** Broken rules read as NEVER with nothing else set, so their editor starts from the defaults. */
export const editable = ({ error, ...trigger }: ResultOf<typeof TRIGGER>): Trigger =>
  error ? { ...DEFAULT_TRIGGER, engage: trigger.engage } : trigger;

export function describeTrigger({
  enabled,
  triggerRules,
}: {
  enabled: boolean;
  triggerRules: ResultOf<typeof TRIGGER_SUMMARY>;
}) {
  const { engage, error, pattern, whenIgnored } = triggerRules;
  if (error) return "Broken";
  if (!enabled) return "Off";
  if (engage === "PATTERN") return `/${pattern}/`;
  if (engage === "NEVER" && whenIgnored === "ACCUMULATE") return "Listens only";
  return engage === "MENTION_STICKY" ? "Sticky mention" : ENGAGE[engage].label;
}
