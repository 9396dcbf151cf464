import { useState } from "react";
import { flushSync } from "react-dom";
import type { TypedDocumentNode } from "urql";
import { graphql } from "../api/graphql";
import { useData, useRequest, type Requester } from "../api/hooks";
import { useNormalizer } from "../forms/Form";
import { Picker, type PickerProps } from "../forms/Picker";
import type { Suggestion, SuggestionList } from "../forms/Suggestions";
import type { Bound } from "../ui/filters";
import { useDebounced, useLatest } from "../ui/hooks";
import { toast } from "../ui/Toasts";
import { normalizeSearch } from "./addresses";
import { AGENT_REF, CHAT_REF } from "./fragments";
import { resolveAgent, resolveChat } from "./lookup";
import { chatAddress, chatTitle, Initial, PlatformIcon, type Agent, type Chat } from "./names";
import type { ChatKey } from "./paths";

const AGENTS = graphql(
  `
    query SuggestAgents($search: String) {
      agentGroups(first: 5, filter: { search: $search }) {
        nodes {
          ...AgentRef
        }
      }
    }
  `,
  [AGENT_REF],
);
const CHATS = graphql(
  `
    query SuggestChats($search: String) {
      messagingGroups(first: 5, filter: { search: $search }) {
        nodes {
          ...ChatRef
        }
      }
    }
  `,
  [CHAT_REF],
);

/** Runs a query that takes `$search`, shortly after `text` has changed. It is paused while `text` is `null`. */
function useSearch<Data>(query: TypedDocumentNode<Data, { search?: string | null }>, text: string | null) {
  const search = useDebounced(text, 100);
  const { data, error, isStale } = useData(
    query,
    text === null || search === null ? null : { search: normalizeSearch(search) },
  );
  return { data, isPending: text !== null && (search !== text || isStale || (!data && !error)) };
}

export function useAgentSuggestions(text: string | null, choose: (agent: Agent) => void): SuggestionList {
  const { data, isPending } = useSearch(AGENTS, text);
  const suggestions = (data?.agentGroups.nodes ?? []).map((agent) => ({
    key: agent.id,
    icon: <Initial name={agent.name} seed={agent.slug} />,
    label: agent.name,
    detail: agent.slug,
    choose: () => choose(agent),
  }));
  return { suggestions, isPending };
}

export const toChatSuggestion = (chat: Chat & { id: string }, choose: () => void): Suggestion => ({
  key: chat.id,
  icon: <PlatformIcon address={chat.jid} />,
  label: chatTitle(chat),
  detail: chatAddress(chat),
  choose,
});

export function useChatSuggestions(text: string | null, choose: (chat: Chat) => void): SuggestionList {
  const { data, isPending } = useSearch(CHATS, text);
  const chats = data?.messagingGroups.nodes ?? [];
  return { suggestions: chats.map((chat) => toChatSuggestion(chat, () => choose(chat))), isPending };
}

interface Props<Value> extends PickerProps, Bound<Value> {
  /** Called with a value that was chosen, or typed and then resolved. */
  onCommit?: (value: Value) => void;
}

/** Replaces a typed display name with what `resolve` returns, when the field is left and before its form is submitted. */
function useResolution<Value>(
  { value, onChange, onCommit }: Props<Value>,
  resolve: (request: Requester, value: Value) => Promise<Value>,
) {
  const request = useRequest();
  const latest = useLatest({ value, onChange, onCommit });
  async function normalize() {
    const resolved = await resolve(request, value);
    if (JSON.stringify(latest.current.value) !== JSON.stringify(value)) return;
    flushSync(() => latest.current.onChange(resolved));
    latest.current.onCommit?.(resolved);
  }
  useNormalizer(normalize);
  // A form reports the error when it is submitted.
  return () => normalize().catch((error: Error) => onCommit && toast(error.message, "bad"));
}

/** An agent's slug. The user picks the agent, or types its slug or name. */
export function AgentField(field: Props<string>) {
  const [isOpen, setOpen] = useState(false);
  const list = useAgentSuggestions(isOpen ? field.value : null, ({ slug }) => {
    field.onChange(slug);
    field.onCommit?.(slug);
    setOpen(false);
  });
  const onCommit = useResolution(field, resolveAgent);
  return <Picker placeholder="Search agents" {...field} {...{ list, setOpen, onCommit }} />;
}

/** A chat. The user picks it, or types its name or an address that need not exist yet. */
export function ChatField(field: Props<ChatKey>) {
  const { value, onChange } = field;
  const [isOpen, setOpen] = useState(false);
  const [pickedAccount, setPickedAccount] = useState<string>();
  const list = useChatSuggestions(isOpen ? value.jid : null, ({ jid, account }) => {
    setPickedAccount(account);
    onChange({ jid, account });
    field.onCommit?.({ jid, account });
    setOpen(false);
  });
  const onCommit = useResolution(field, async (request, chat) => {
    const resolved = await resolveChat(request, chat);
    if (resolved.account !== chat.account) setPickedAccount(resolved.account);
    return resolved;
  });
  return (
    <Picker
      placeholder="Search, or type an address like tg:123"
      {...field}
      {...{ list, setOpen, onCommit }}
      value={value.jid}
      onChange={(jid) => {
        // An account that came with a suggestion belongs to that chat alone.
        onChange({ jid, account: value.account === pickedAccount ? "" : value.account });
        setPickedAccount(undefined);
      }}
    />
  );
}
