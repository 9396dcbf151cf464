import { graphql, type ResultOf } from "../api/graphql";
import { AGENT_REF, CHAT_REF } from "../domain/fragments";
import { chatTitle } from "../domain/names";

export const SESSION_ROW = graphql(
  `
    fragment SessionRow on Session {
      id
      mode
      status
      label
      taint
      waiting
      lastSeq
      lastMessageAt
      agentGroup {
        ...AgentRef
      }
      messagingGroup {
        ...ChatRef
        paused
      }
    }
  `,
  [AGENT_REF, CHAT_REF],
);

/** What a session is the conversation of. */
export function sessionTitle({ mode, label, messagingGroup }: ResultOf<typeof SESSION_ROW>) {
  if (messagingGroup) return chatTitle(messagingGroup);
  if (mode === "AGENT_SHARED") return label ?? "Across chats";
  // A label that starts with a plus is a digest of several identities.
  return label?.startsWith("+") ? "One person, across platforms" : (label ?? "Session");
}
