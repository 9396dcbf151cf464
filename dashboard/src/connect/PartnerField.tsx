import { useState } from "react";
import { graphql } from "../api/graphql";
import { RequestError, useData } from "../api/hooks";
import { normalizeSearch } from "../domain/addresses";
import { chatTitle } from "../domain/names";
import { toChatSuggestion } from "../domain/pickers";
import { useNormalizer } from "../forms/Form";
import { Picker } from "../forms/Picker";
import type { Bound } from "../ui/filters";
import { useDebounced } from "../ui/hooks";
import { PARTNER, type Partner } from "./plan";

const SEARCH = graphql(
  `
    query SuggestPartners($agent: String!, $search: String) {
      wirings(first: 5, filter: { agent: $agent, search: $search }) {
        nodes {
          ...Partner
        }
      }
    }
  `,
  [PARTNER],
);

/** Picks one of the wirings of `agent` by its chat. */
export function PartnerField({ agent, value, onChange }: Bound<Partner> & { agent: string }) {
  const [search, setSearch] = useState<string | null>(null);
  const debounced = useDebounced(search ?? "", 100);
  const { data } = useData(SEARCH, search === null ? null : { agent, search: normalizeSearch(debounced) });
  const suggestions = (data?.wirings.nodes ?? []).map((wiring) =>
    toChatSuggestion(wiring.messagingGroup, () => {
      onChange(wiring);
      setSearch(null);
    }),
  );
  // Text that names no suggestion must not continue with the earlier choice.
  useNormalizer(() => {
    if (search) throw new RequestError({ message: "Choose the chat from the list.", field: "partner" });
  });
  return (
    <Picker
      label="Share the conversation of"
      name="partner"
      placeholder="Search this agent's chats"
      list={{ suggestions }}
      setOpen={(isOpen) => setSearch((current) => (isOpen ? (current ?? "") : null))}
      value={search ?? chatTitle(value.messagingGroup)}
      onChange={setSearch}
    />
  );
}
