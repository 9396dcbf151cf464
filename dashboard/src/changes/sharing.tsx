import { graphql, type ResultOf } from "../api/graphql";
import { LevelBadge } from "../domain/names";
import { MEMORY_ACCESS } from "../domain/vocabulary";
import { FINDING } from "../isolation/finding";
import { formatNumber } from "../ui/format";

export const PREVIEW = graphql(
  `
    query SharingPreview($changes: [ChangeInput!]!) {
      previewChanges(changes: $changes) {
        fingerprint
        findingsAdded(first: 5) {
          totalCount
          nodes {
            ...Found
          }
        }
        newlyShared(first: 10) {
          nodes {
            wiringId
            chat {
              id
            }
            agent
            level
            conversationWith
            conversationCount
            memoryWith
            memoryCount
            memoryAccess
            pastChats
            pastChatCount
            otherAgents
          }
        }
      }
    }
  `,
  [FINDING],
);

export const APPLY_CHANGES = graphql(`
  mutation ApplyChanges($changes: [ChangeInput!]!, $fingerprint: String) {
    applyChanges(changes: $changes, expectedFingerprint: $fingerprint)
  }
`);

type SharedChat = ResultOf<typeof PREVIEW>["previewChanges"]["newlyShared"]["nodes"][number];

/** Returns the facts about what a newly wired chat would share. `titles` maps addresses to display names. */
export function describeSharing(shared: SharedChat | undefined, titles?: Map<string, string>) {
  const formatChats = (labels: string[], total: number) =>
    total === 0
      ? "No other chat"
      : labels.map((label) => titles?.get(label) ?? label).join(", ") +
        (total > labels.length ? ` and ${formatNumber(total - labels.length)} more` : "");
  return {
    Isolation: <LevelBadge level={shared?.level ?? null} />,
    "Conversation shared with": shared && formatChats(shared.conversationWith, shared.conversationCount),
    "Agent shared with": shared && formatChats(shared.memoryWith, shared.memoryCount),
    "Of these, past chats": !!shared?.pastChatCount && formatChats(shared.pastChats, shared.pastChatCount),
    "Also wired to": shared?.otherAgents.join(", "),
    "Reaches shared memory": shared && MEMORY_ACCESS[shared.memoryAccess],
  };
}
