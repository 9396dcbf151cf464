import type { ReactNode } from "react";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { chatArguments } from "../chats/chat";
import type { ChatKey } from "../domain/paths";
import { StopButton } from "../sessions/Turns";

const RUNNING_TURNS = graphql(`
  query RunningTurns($chat: String!, $account: String) {
    turns(first: 10, filter: { chat: $chat, account: $account, status: LEASED }) {
      nodes {
        id
        session {
          label
          agentGroup {
            name
          }
        }
      }
    }
  }
`);

/** The turns that are running for `chat`, each with a button that stops it. Without any, it renders `children`. */
export function RunningTurns({ chat, children }: { chat: ChatKey; children?: ReactNode }) {
  const turns = useData(RUNNING_TURNS, chatArguments(chat)).data?.turns.nodes ?? [];
  if (turns.length === 0) return children;
  return turns.map(({ id, session: { agentGroup, label } }) => (
    <div key={id} className="row code-block" data-tone="accent">
      <span className="dot" />
      <span className="grow truncate">
        {agentGroup.name} is working{label && ` on ${label}`}
      </span>
      <StopButton turnId={id} />
    </div>
  ));
}
