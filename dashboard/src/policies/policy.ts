import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { getChannelType } from "../domain/addresses";
import { PAGE_INFO } from "../domain/fragments";
import type { ChatKey } from "../domain/paths";
import { CLASSIFICATIONS } from "../domain/vocabulary";

export const POLICIES = graphql(
  `
    query Policies($search: String, $after: String, $orderBy: ConfigurationOrder) {
      page: isolationPolicies(first: 100, filter: { search: $search }, after: $after, orderBy: $orderBy) {
        pageInfo {
          ...Paging
        }
        nodes {
          id
          version
          name
          minLevel
          error
          violation
          createdAt
          first {
            ...Selector
          }
          second {
            ...Selector
          }
        }
      }
    }
    fragment Selector on ChatSelector {
      chats
      channelType
      account
      classification
      isOpen
    }
  `,
  [PAGE_INFO],
);

export type Policy = ResultOf<typeof POLICIES>["page"]["nodes"][number];
export type Selector = Policy["first"];

export const POLICY_LEVELS = {
  2: { label: "Separate conversations", hint: "They may have the same agent, but never the same session." },
  3: { label: "Separate agents", hint: "They may not have the same agent, or linked ones." },
};

export const describeLevel = ({ minLevel }: Policy) => POLICY_LEVELS[minLevel === 2 ? 2 : 3].label;

export function describeSelector({ chats, channelType, account, classification, isOpen }: Selector) {
  const qualifiers = [
    classification && CLASSIFICATIONS[classification].label.toLowerCase(),
    isOpen !== null && (isOpen ? "open" : "private"),
  ].filter(Boolean);
  const parts = [
    ...qualifiers,
    chats?.join(", ") ?? "chats",
    channelType && `on ${channelType}`,
    account && `via ${account}`,
  ];
  const text = parts.filter(Boolean).join(" ");
  return text === "chats" ? "all chats" : text;
}

interface SelectableChat extends ChatKey {
  classification: Schema<"Classification">;
  aliases: ChatKey[];
}

/** Whether `selector` matches `chat`. `isOpen` has one value for each of the chat's wirings. */
export function isSelected(selector: Selector, chat: SelectableChat, isOpen: boolean[]) {
  const matchesAddress = ({ jid, account }: ChatKey) =>
    (selector.chats?.includes(jid) ?? true) &&
    (selector.channelType ?? getChannelType(jid)) === getChannelType(jid) &&
    (selector.account ?? (selector.chats ? "default" : account)) === account;
  return (
    [chat, ...chat.aliases].some(matchesAddress) &&
    (selector.classification ?? chat.classification) === chat.classification &&
    (selector.isOpen === null || isOpen.includes(selector.isOpen))
  );
}
