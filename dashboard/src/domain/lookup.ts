import { graphql } from "../api/graphql";
import { RequestError, type Requester } from "../api/hooks";
import { formatList } from "../ui/format";
import type { ChatKey } from "./paths";

const FIND_AGENT = graphql(`
  query FindAgent($text: String!) {
    agentGroup(slug: $text) {
      slug
    }
    agentGroups(first: 100, filter: { search: $text }) {
      nodes {
        slug
        name
      }
    }
  }
`);

const FIND_CHAT = graphql(`
  query FindChat($text: String!) {
    messagingGroups(first: 100, filter: { search: $text }) {
      nodes {
        jid
        account
        name
      }
    }
  }
`);

const isSameName = (name: string | null, text: string) => name?.toLowerCase() === text.toLowerCase();

/** Returns the slug of the agent whose slug or display name is `input`, or else `input`. */
export async function resolveAgent(request: Requester, input: string) {
  const text = input.trim();
  if (!text) return text;
  const { agentGroup, agentGroups } = await request(FIND_AGENT, { text });
  if (agentGroup) return agentGroup.slug;
  const slugs = agentGroups.nodes
    .filter(({ slug, name }) => isSameName(name, text) || isSameName(slug, text))
    .map(({ slug }) => slug);
  if (slugs.length <= 1) return slugs[0] ?? text;
  throw new RequestError({ message: `“${text}” is the name of ${formatList(slugs)}. Enter the slug.`, field: "agent" });
}

/** Returns the chat that `input.jid` names by its display name, or by its address as `chatAddress` shows it. */
export async function resolveChat(request: Requester, input: ChatKey): Promise<ChatKey> {
  const text = input.jid.trim();
  const [, jid, account] = /^(\S+:\S+) · (.+)$/.exec(text) ?? [];
  if (jid && account) return { jid, account };
  if (!text || /^[a-z][\w-]*:\S+$/i.test(text)) return { ...input, jid: text };
  const chats = (await request(FIND_CHAT, { text })).messagingGroups.nodes.filter(({ name }) => isSameName(name, text));
  if (chats.length > 1) {
    throw new RequestError({ message: `Several chats are named “${text}”. Choose one from the list.`, field: "chat" });
  }
  return chats[0] ? { jid: chats[0].jid, account: chats[0].account } : input;
}
