import { Ban, Ear, Hand } from "lucide-react";
import type { ResultOf } from "../api/graphql";
import { TermBadge } from "../domain/names";
import { CLASSIFICATIONS } from "../domain/vocabulary";
import { Badge } from "../ui/display";
import type { CHAT_STATE } from "./chat";

export function ChatBadges({ chat }: { chat: ResultOf<typeof CHAT_STATE> }) {
  return (
    <>
      {chat.classification !== "PUBLIC" && <TermBadge term={CLASSIFICATIONS[chat.classification]} />}
      {chat.blocked && (
        <Badge tone="bad" icon={Ban}>
          Blocked
        </Badge>
      )}
      {chat.paused && (
        <Badge tone="warn" icon={Hand}>
          Taken over
        </Badge>
      )}
      {chat.listenOnly && <Badge icon={Ear}>Listen-only</Badge>}
    </>
  );
}
