export interface ChatKey {
  jid: string;
  account: string;
}

export const withQuery = (path: string, params: Record<string, string | null | undefined>) => {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return query.size > 0 ? `${path}?${query}` : path;
};

/** The account as an address mentions it: not at all, when it is the default. */
export const namedAccount = (account: string) => (account === "default" ? null : account);

export const chatParams = ({ jid, account }: ChatKey) => ({ chat: jid, account: namedAccount(account) });

/** A chat's id is opaque and may hold slashes or percent signs, so it travels in the query. */
export const paths = {
  agent: (slug: string) => `/agents/${slug}`,
  chat: (chat: ChatKey, tab = "overview") => withQuery(`/chats/${tab}`, chatParams(chat)),
  testChat: (slug: string) => `/agents/${slug}/test`,
  inbox: (chat: ChatKey) => withQuery("/inbox", chatParams(chat)),
  session: (id: string) => `/sessions/${id}`,
  message: (id: string) => `/why/${id}`,
  why: (chat: ChatKey) => withQuery("/why", chatParams(chat)),
  agentOnMap: (slug: string) => withQuery("/", { agent: slug }),
  chatOnMap: (chat: ChatKey) => withQuery("/", chatParams(chat)),
};
