import type { ReactNode } from "react";
import { Link } from "wouter";
import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { chatArguments, SET_SENDER, UPDATE_CHAT } from "../chats/chat";
import { ResumeButton } from "../chats/TakeOver";
import { ConnectButton } from "../connect/ConnectButton";
import { normalizeSearch } from "../domain/addresses";
import { AGENT_REF, type DECISION } from "../domain/fragments";
import { AgentLink, getPlatform, TermBadge } from "../domain/names";
import { paths, type ChatKey } from "../domain/paths";
import { BLOCK_REASONS, CLASSIFICATIONS, DROP_REASONS, OUTCOMES, VERDICTS } from "../domain/vocabulary";
import { ActionButton, Button } from "../ui/Button";
import { Callout, Card } from "../ui/display";
import { formatList } from "../ui/format";
import { useParam } from "../ui/hooks";
import { Answers, type Answer } from "./Answers";

/** What the chat is like now, which decides the fixes that are still open. */
const PRESENT = graphql(
  `
    query WhyChat($chat: String!, $account: String, $sender: String, $sessionIds: [ID!]) {
      sessions(filter: { ids: $sessionIds }) {
        nodes {
          id
          taint
        }
      }
      chat: messagingGroup(chat: $chat, account: $account) {
        blocked
        paused
        hasRoute
        listenOnly
        classification
        senders(search: $sender) {
          nodes {
            sender
            standing
          }
        }
        wirings(first: 100) {
          nodes {
            id
            enabled
            agentGroup {
              ...AgentRef
            }
          }
        }
      }
    }
  `,
  [AGENT_REF],
);
const ENABLE = graphql(`
  mutation EnableWiring($id: ID!) {
    updateWiring(id: $id, input: { enabled: true }) {
      id
    }
  }
`);

type Decision = ResultOf<typeof DECISION>;
type Present = NonNullable<ResultOf<typeof PRESENT>["chat"]>;

interface Props {
  result: { outcome: Schema<"Outcome">; reason: Schema<"DropReason"> | null; decisions: Decision[] };
  chat: ChatKey;
  sender: string | null;
  answers?: Answer[];
  /** Nothing was sent, so it speaks of what would happen. */
  preview?: boolean;
}

const LEVEL_ORDER = Object.keys(CLASSIFICATIONS);

function describeReplyBlock({ agent, sessionId }: Decision, { chat, sessions }: ResultOf<typeof PRESENT>) {
  const taint = sessions.nodes.find(({ id }) => id === sessionId)?.taint ?? "PUBLIC";
  const isWriteDown = chat && LEVEL_ORDER.indexOf(taint) > LEVEL_ORDER.indexOf(chat.classification);
  const reason = chat?.listenOnly ? "LISTEN_ONLY" : isWriteDown ? "WRITE_DOWN" : undefined;
  return reason && `The reply of ${agent} would be blocked. ${BLOCK_REASONS[reason]}`;
}

function headline({ outcome, reason, decisions }: Props["result"], preview?: boolean) {
  const agents = (fits: (decision: Decision) => boolean) =>
    formatList(decisions.filter(fits).map(({ agent }) => agent));
  const woke = agents(({ verdict }) => verdict === "WOKE");
  if (woke) return `It ${preview ? "would wake" : "woke"} ${woke}.`;
  if (outcome === "HELD") return `It ${preview ? "would wait" : "waits"} until the sender is approved.`;
  if (reason) return DROP_REASONS[reason];
  return `It ${preview ? "would be" : "was"} kept as context for ${agents(({ stored }) => stored)}, without waking anyone.`;
}

function Verdict({
  decision,
  wiring,
  preview,
}: {
  decision: Decision;
  wiring?: Present["wirings"]["nodes"][number];
  preview?: boolean;
}) {
  const request = useRequest();
  const [, openWiring] = useParam("wiring", { replace: false });
  const [, openRule] = useParam("rule", { replace: false });
  const { agent, verdict, explanation, stored, sessionId, sessionCreated, routingRuleId } = decision;
  return (
    <li className="stack tight">
      <div className="row">
        <div className="row grow">
          <AgentLink agent={wiring?.agentGroup ?? { slug: agent, name: agent }} />
        </div>
        <TermBadge term={VERDICTS[verdict]} />
      </div>
      <p>{explanation}</p>
      <div className="row wrap">
        <p className="hint grow">
          {!stored ? (
            "Not stored."
          ) : sessionId ? (
            <>
              {verdict === "WOKE" ? "In" : "As context, in"} {sessionCreated && "the new "}
              <Link href={paths.session(sessionId)}>session {sessionId}</Link>.
            </>
          ) : (
            preview && "It would open a new session."
          )}
        </p>
        {wiring?.enabled === false && (
          <ActionButton done="Switched on" run={() => request(ENABLE, { id: wiring.id })}>
            Switch the wiring on
          </ActionButton>
        )}
        {routingRuleId ? (
          <Button onClick={() => openRule(routingRuleId)}>Open rule</Button>
        ) : (
          wiring && <Button onClick={() => openWiring(wiring.id)}>Open wiring</Button>
        )}
      </div>
    </li>
  );
}

export function Explanation({ result, chat, sender: senderId, answers = [], preview }: Props) {
  const request = useRequest();
  const sender = senderId && `${getPlatform(normalizeSearch(chat.jid))}:${senderId}`;
  const woken = result.decisions.filter(({ verdict }) => verdict === "WOKE");
  const sessionIds = woken.flatMap(({ sessionId }) => sessionId ?? []);
  const { data } = useData(PRESENT, { ...chatArguments(chat), sender: senderId, sessionIds });
  const replyBlocks = preview && data ? woken.flatMap((decision) => describeReplyBlock(decision, data) ?? []) : [];
  const present = data?.chat;
  const wiringOf = ({ agent }: Decision) => present?.wirings.nodes.find((wiring) => wiring.agentGroup.slug === agent);
  const standing = present?.senders.nodes.find((known) => known.sender === sender)?.standing;
  // Admitting a sender does not get them past a sender list.
  const refusedAsStranger = result.decisions.some(
    ({ verdict, explanation }) => verdict === "SENDER_REFUSED" && explanation.includes("not known"),
  );

  const fixes: ReactNode[] = [
    data && result.reason === "NO_ROUTE" && !present?.hasRoute && (
      <ConnectButton key="wire" chat={chat} label="Wire this chat" />
    ),
    sender && present && (standing === "BLOCKED" || (refusedAsStranger && !standing)) && (
      <ActionButton
        key="admit"
        kind="primary"
        done="Admitted to this chat"
        run={() => request(SET_SENDER, { ...chatArguments(chat), sender, standing: "ADMITTED" })}
      >
        Admit this sender
      </ActionButton>
    ),
    present?.blocked && (
      <ActionButton
        key="unblock"
        done="Unblocked"
        run={() => request(UPDATE_CHAT, { ...chatArguments(chat), input: { blocked: false } })}
      >
        Unblock this chat
      </ActionButton>
    ),
    present?.paused && <ResumeButton key="resume" chat={chat} />,
  ];
  const outcome = OUTCOMES[result.outcome];
  const isAnswered = answers.every(({ progress }) => progress === "SENT");
  return (
    <div className="stack">
      <Callout tone={isAnswered && replyBlocks.length === 0 ? outcome.tone : "warn"}>
        <div className="row wrap">
          <div className="grow headline" role="status">
            <strong>{outcome.label}</strong>
            <p>{headline(result, preview)}</p>
            {replyBlocks.map((sentence) => (
              <p key={sentence}>{sentence}</p>
            ))}
          </div>
          {fixes}
        </div>
      </Callout>
      {answers.length > 0 && <Answers answers={answers} />}
      {result.decisions.length > 0 && (
        <Card flush title="Verdicts" hint="In the order in which they are judged.">
          <ol className="items">
            {result.decisions.map((decision) => (
              <Verdict key={decision.agent} decision={decision} wiring={wiringOf(decision)} preview={preview} />
            ))}
          </ol>
        </Card>
      )}
    </div>
  );
}
