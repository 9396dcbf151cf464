import { graphql, type ResultOf } from "../api/graphql";
import { AGENT_REF, CHAT_REF } from "../domain/fragments";
import type { ChatKey } from "../domain/paths";

export const CHAT_STATE = graphql(`
  fragment ChatState on MessagingGroup {
    paused
    blocked
    listenOnly
    classification
  }
`);

export const CHAT = graphql(
  `
    query Chat($chat: String!, $account: String) {
      chat: messagingGroup(chat: $chat, account: $account) {
        ...ChatRef
        ...ChatState
        version
        isGroup
        streaming
        createdAt
        senderPolicy
        ownSenderPolicy
        ownClassification
        pausedUntil
        pauseReason
        senderWakesPerMinute
        chatWakesPerMinute
        routingRule {
          id
          enabled
          agentGroup {
            ...AgentRef
          }
        }
        aliases {
          jid
          account
        }
        wirings(first: 0) {
          totalCount
        }
      }
    }
  `,
  [CHAT_REF, CHAT_STATE, AGENT_REF],
);

export const UPDATE_CHAT = graphql(`
  mutation UpdateChat($chat: String!, $account: String, $input: UpdateMessagingGroupInput!) {
    saved: updateMessagingGroup(chat: $chat, account: $account, input: $input) {
      version
    }
  }
`);

export const DELETE_CHAT = graphql(`
  mutation DeleteChat($chat: String!, $account: String) {
    deleteMessagingGroup(chat: $chat, account: $account, cascade: true)
  }
`);

export const SET_SENDER = graphql(`
  mutation SetChatSender($chat: String!, $account: String, $sender: String!, $standing: Standing) {
    setChatSender(chat: $chat, account: $account, sender: $sender, standing: $standing) {
      id
    }
  }
`);

export type Chat = NonNullable<ResultOf<typeof CHAT>["chat"]>;

/** The arguments by which the API names a chat. */
export const chatArguments = ({ jid, account }: ChatKey) => ({ chat: jid, account: account || null });
