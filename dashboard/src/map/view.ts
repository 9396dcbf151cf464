import { graphql, type ResultOf } from "../api/graphql";
import { useData, type Loaded } from "../api/hooks";
import { CHAT_STATE } from "../chats/chat";
import { AGENT_REF, CHAT_REF, PAGE_INFO, TRIGGER_SUMMARY } from "../domain/fragments";
import { CONDITIONS } from "../rules/conditions";
import type { Connection } from "../ui/paging";

/** The map never loads the whole topology, only one view of it: a page of agents, a search or a focus. */

const AGENT = graphql(
  `
    fragment MapAgent on AgentGroup {
      ...AgentRef
      isMain
      heard: wirings(first: 0) {
        totalCount
      }
    }
  `,
  [AGENT_REF],
);
const CHAT = graphql(
  `
    fragment MapChat on MessagingGroup {
      ...ChatRef
      ...ChatState
      senderPolicy
      aliases {
        jid
        account
      }
    }
  `,
  [CHAT_REF, CHAT_STATE],
);
const WIRING = graphql(
  `
    fragment MapWiring on Wiring {
      id
      enabled
      isolationLevel
      sessionMode
      triggerRules {
        senderScope
        includeSenders
        ...TriggerSummary
      }
      agentGroup {
        ...MapAgent
      }
      messagingGroup {
        ...MapChat
      }
    }
  `,
  [TRIGGER_SUMMARY, AGENT, CHAT],
);
const RULE = graphql(
  `
    fragment MapRule on RoutingRule {
      id
      enabled
      sessionMode
      ...Conditions
      triggerRules {
        ...TriggerSummary
      }
      agentGroup {
        ...MapAgent
      }
    }
  `,
  [CONDITIONS, TRIGGER_SUMMARY, AGENT],
);
const CIRCLE = graphql(
  `
    fragment Circle on AgentGroup {
      ...MapAgent
      wirings(first: 8) {
        nodes {
          ...MapWiring
        }
      }
      routingRules(first: 4) {
        nodes {
          ...MapRule
        }
      }
    }
  `,
  [AGENT, WIRING, RULE],
);

const OVERVIEW = graphql(
  `
    query MapOverview($after: String) {
      page: agentGroups(first: 12, after: $after) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...Circle
        }
      }
      unheard: messagingGroups(first: 5, filter: { hasRoute: false, blocked: false }) {
        nodes {
          ...MapChat
        }
      }
    }
  `,
  [PAGE_INFO, CIRCLE, CHAT],
);
const SEARCH = graphql(
  `
    query MapSearch($search: String, $after: String) {
      agents: agentGroups(first: 5, filter: { search: $search }) {
        totalCount
        nodes {
          ...Circle
        }
      }
      page: messagingGroups(first: 25, after: $after, filter: { search: $search }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...MapChat
          wirings(first: 8) {
            nodes {
              ...MapWiring
            }
          }
        }
      }
    }
  `,
  [PAGE_INFO, CIRCLE, CHAT, WIRING],
);
const AGENT_FOCUS = graphql(
  `
    query MapAgentFocus($slug: String!, $after: String) {
      agent: agentGroup(slug: $slug) {
        ...MapAgent
        routingRules(first: 20) {
          nodes {
            ...MapRule
          }
        }
        page: wirings(first: 40, after: $after) {
          totalCount
          pageInfo {
            ...Paging
          }
          nodes {
            messagingGroup {
              wirings(first: 4) {
                nodes {
                  ...MapWiring
                }
              }
            }
            ...MapWiring
          }
        }
      }
    }
  `,
  [PAGE_INFO, AGENT, RULE, WIRING],
);
const CHAT_FOCUS = graphql(
  `
    query MapChatFocus($chat: String!, $account: String, $after: String) {
      chat: messagingGroup(chat: $chat, account: $account) {
        ...MapChat
        page: wirings(first: 12, after: $after) {
          totalCount
          pageInfo {
            ...Paging
          }
          nodes {
            ...MapWiring
            circle: agentGroup {
              ...Circle
            }
          }
        }
      }
    }
  `,
  [PAGE_INFO, CHAT, WIRING, CIRCLE],
);

export interface View {
  agents: ResultOf<typeof AGENT>[];
  chats: ResultOf<typeof CHAT>[];
  wirings: ResultOf<typeof WIRING>[];
  rules: ResultOf<typeof RULE>[];
  /** The agents whose chats were cut short, for the map to say how many more there are. */
  abridged: ResultOf<typeof AGENT>[];
  pager?: { what: string; page: Connection<unknown> };
  note?: string;
}

function around(circles: ResultOf<typeof CIRCLE>[], wirings: View["wirings"] = []) {
  return {
    agents: circles,
    abridged: circles,
    wirings: [...wirings, ...circles.flatMap((agent) => agent.wirings.nodes)],
    rules: circles.flatMap((agent) => agent.routingRules.nodes),
  };
}

const NOTHING: View = { ...around([]), chats: [] };

function viewOf<Data>(loaded: Loaded<Data>, read: (data: Data) => View | null): Loaded<View> {
  return { ...loaded, data: loaded.data && (read(loaded.data) ?? NOTHING) };
}

export interface Scope {
  search: string;
  agent: string;
  chat: string;
  account: string;
}

export function useView({ search, agent, chat, account }: Scope, after: string | null): Loaded<View> {
  const kind = search ? "search" : agent ? "agent" : chat ? "chat" : "overview";
  const views = {
    overview: viewOf(useData(OVERVIEW, kind === "overview" ? { after } : null), ({ page, unheard }) => ({
      ...around(page.nodes),
      chats: unheard.nodes,
      pager: { what: "Agents", page },
    })),
    search: viewOf(useData(SEARCH, kind === "search" ? { search, after } : null), ({ agents, page }) => ({
      ...around(
        after ? [] : agents.nodes,
        page.nodes.flatMap((chat) => chat.wirings.nodes),
      ),
      chats: page.nodes,
      pager: { what: "Matching chats", page },
      note:
        agents.totalCount > agents.nodes.length
          ? `${agents.nodes.length} of ${agents.totalCount} matching agents are shown. Type more to narrow them.`
          : undefined,
    })),
    agent: viewOf(
      useData(AGENT_FOCUS, kind === "agent" ? { slug: agent, after } : null),
      ({ agent }) =>
        agent && {
          ...NOTHING,
          agents: [agent],
          wirings: agent.page.nodes.flatMap((wiring) => [wiring, ...wiring.messagingGroup.wirings.nodes]),
          rules: agent.routingRules.nodes,
          pager: { what: "Chats", page: agent.page },
        },
    ),
    chat: viewOf(
      useData(CHAT_FOCUS, kind === "chat" ? { chat, account: account || null, after } : null),
      ({ chat }) =>
        chat && {
          ...around(
            chat.page.nodes.map((wiring) => wiring.circle),
            chat.page.nodes,
          ),
          chats: [chat],
          pager: { what: "Agents", page: chat.page },
        },
    ),
  };
  return views[kind];
}
