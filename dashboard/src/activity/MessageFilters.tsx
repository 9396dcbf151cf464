import type { Schema } from "../api/graphql";
import {
  AgentFilter,
  ChatFilter,
  DateFilter,
  EnumFilter,
  SearchFilter,
  SenderFilter,
  useEnumParam,
  useFilters,
} from "../domain/filters";
import { OUTCOMES, VERDICTS } from "../domain/vocabulary";
import { useParam } from "../ui/hooks";

const { DELIVERED, HELD, DROPPED } = OUTCOMES;
export const STORED_OUTCOMES = { DELIVERED, HELD, DROPPED };

/** Returns the filter that `MessageFilters` has stored in the URL. */
export function useMessageFilter(): Schema<"MessageFilter"> {
  const { search, agent, chat, range } = useFilters();
  const [sender] = useParam("sender");
  const outcome = useEnumParam("outcome", STORED_OUTCOMES);
  const verdict = useEnumParam("verdict", VERDICTS);
  // An address is incomplete while it is typed.
  return { search, agent, ...chat, ...range, outcome, verdict, sender: sender.trim().replace(/:$/, "") || null };
}

export function MessageFilters({ hasChat = true }: { hasChat?: boolean }) {
  return (
    <>
      <SearchFilter label="Search messages" />
      {hasChat && <ChatFilter />}
      <SenderFilter />
      <AgentFilter />
      <EnumFilter name="outcome" options={STORED_OUTCOMES} />
      <EnumFilter name="verdict" options={VERDICTS} />
      <DateFilter />
    </>
  );
}
