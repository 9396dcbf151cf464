import { toSlug } from "../agents/slug";
import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { chatArguments } from "../chats/chat";
import { AGENT_REF, CHAT_REF } from "../domain/fragments";
import type { ChatKey } from "../domain/paths";
import type { Level } from "../domain/vocabulary";
import type { Connector } from "./accounts";

export const PARTNER = graphql(
  `
    fragment Partner on Wiring {
      id
      version
      sessionMode
      sessionName
      messagingGroup {
        ...ChatRef
      }
    }
  `,
  [CHAT_REF],
);

export type Partner = ResultOf<typeof PARTNER>;

/** What exists of the two ends. */
export const SITUATION = graphql(
  `
    query Situation($chat: String!, $account: String, $agent: String!) {
      chat: messagingGroup(chat: $chat, account: $account) {
        ...ChatRef
        version
        senderPolicy
        wirings(first: 100) {
          nodes {
            agentGroup {
              slug
              name
            }
          }
        }
      }
      agent: agentGroup(slug: $agent) {
        ...AgentRef
        sessions(first: 1) {
          nodes {
            id
          }
        }
        routingRules(first: 0) {
          totalCount
        }
        wirings(first: 100) {
          totalCount
          nodes {
            ...Partner
          }
        }
      }
    }
  `,
  [CHAT_REF, AGENT_REF, PARTNER],
);

export type Situation = ResultOf<typeof SITUATION> & {
  /** When it was loaded, as an ISO time. */
  loadedAt: string;
  /** The wiring whose conversation the chat joins, if not the first. */
  partner?: Partner;
  connectors: Connector[];
};
type Change = Schema<"ChangeInput">;

export interface Answers {
  chat: ChatKey;
  chatName: string | null;
  /** The slug of an agent, or the name of one to create. */
  agent: string;
  shareMemory: "yes" | "no" | null;
  shareConversation: "yes" | "no" | null;

  /** The name of the agent that keeps the chat separate. */
  ownAgent: string | null;
  senderPolicy: Schema<"SenderPolicy"> | null;
  engage: Schema<"Engage">;
  sessionMode: Schema<"SessionMode">;
}

/** Whether the agent has other chats, or sessions from past ones. If not, there is nothing to ask. */
export const hasOtherChats = ({ agent }: Situation) =>
  !!agent && agent.wirings.totalCount + agent.routingRules.totalCount + agent.sessions.nodes.length > 0;

export function proposedLevel({ shareMemory, shareConversation }: Answers, situation: Situation): Level | undefined {
  if (!hasOtherChats(situation) || shareMemory === "no") return 3;
  if (!shareMemory) return undefined;
  if (situation.agent?.wirings.totalCount === 0) return 2;
  return shareConversation ? (shareConversation === "yes" ? 1 : 2) : undefined;
}

export const getPartner = ({ partner, agent }: Situation) => partner ?? agent?.wirings.nodes[0];

/** The session that the chat shares with its partner, and the change that moves the partner there if need be. */
function joinConversation(situation: Situation) {
  const partner = getPartner(situation);
  if (!partner || !situation.agent) return undefined;
  const sessionMode = "AGENT_SHARED" as const;
  if (partner.sessionMode === sessionMode)
    return { session: { sessionMode, sessionName: partner.sessionName }, changes: [] };
  // A name that was ever used may still lead to a session with the messages of other chats.
  const session = { sessionMode, sessionName: `${partner.messagingGroup.jid.slice(0, 64)} ${situation.loadedAt}` };
  return {
    session,
    changes: [{ updateWiring: { id: partner.id, input: { ...session, expectedVersion: partner.version } } }],
  };
}

/** The changes that the answers call for. The same list is previewed and saved. */
export function plan(answers: Answers, situation: Situation) {
  const level = proposedLevel(answers, situation);
  const address = chatArguments(answers.chat);
  const senderPolicy = answers.senderPolicy ?? situation.chat?.senderPolicy ?? "REQUEST_APPROVAL";
  const newAgent = !situation.agent
    ? answers.agent.trim()
    : level === 3 && hasOtherChats(situation)
      ? (answers.ownAgent ?? "")
      : undefined;
  const agent = newAgent === undefined ? (situation.agent?.slug ?? "") : toSlug(newAgent);
  const joined = level === 1 ? joinConversation(situation) : undefined;

  const changes: Change[] = [];
  if (newAgent !== undefined) changes.push({ createAgentGroup: { slug: agent, name: newAgent } });
  if (!situation.chat) changes.push({ createMessagingGroup: { ...address, name: answers.chatName, senderPolicy } });
  else if (senderPolicy !== situation.chat.senderPolicy)
    changes.push({
      updateMessagingGroup: { ...address, input: { senderPolicy, expectedVersion: situation.chat.version } },
    });
  changes.push(...(joined?.changes ?? []), {
    createWiring: {
      ...address,
      agent,
      sessionMode: answers.sessionMode,
      ...joined?.session,
      triggerRules: { engage: answers.engage, names: [agent] },
    },
  });
  return { level, agent, senderPolicy, changes };
}

export type Plan = ReturnType<typeof plan>;
