import { useEffect, useState } from "react";
import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { useData } from "../api/hooks";
import { ChangeReplay } from "../changes/ChangePreview";
import { chatTitle } from "../domain/names";
import { ConfirmDelete, type DeleteProps } from "../forms/ConfirmDelete";
import { Callout } from "../ui/display";
import { formatCount, formatList, formatNumber } from "../ui/format";
import { Await } from "../ui/states";
import { FINDING } from "./finding";
import { Findings } from "./Findings";

const LOSSES = graphql(`
  fragment Losses on DeletionPreview {
    wirings
    routingRules
    links
    roles
    tokens
    aliases
    senders
    sessions
    waitingSessions
    messages
    unsentReplies
    schedules
  }
`);
const AGENT = graphql(
  `
    query AgentLosses($slug: String!) {
      losses: previewAgentDeletion(slug: $slug) {
        ...Losses
      }
    }
  `,
  [LOSSES],
);
const CHAT = graphql(
  `
    query ChatLosses($chat: String!, $account: String) {
      losses: previewChatDeletion(chat: $chat, account: $account) {
        ...Losses
      }
    }
  `,
  [LOSSES],
);
const EFFECTS = graphql(
  `
    query DeletionEffects($changes: [ChangeInput!]!) {
      previewChanges(changes: $changes) {
        findingsAdded(first: 3) {
          totalCount
          nodes {
            ...Found
          }
        }
        fallenChats(first: 5) {
          totalCount
          nodes {
            agent
            publicRule
            chat {
              id
              jid
              account
              name
            }
          }
        }
      }
    }
  `,
  [FINDING],
);

type Change = Schema<"ChangeInput">;

function Losses({ losses }: { losses: ResultOf<typeof LOSSES> }) {
  const kinds: [number, string, string?][] = [
    [losses.wirings, "wiring"],
    [losses.routingRules, "routing rule"],
    [losses.links, "link"],
    [losses.roles, "role"],
    [losses.tokens, "token"],
    [losses.aliases, "alias", "aliases"],
    [losses.senders, "admitted or blocked sender"],
    [losses.schedules, "schedule"],
    [losses.sessions, "session"],
    [losses.messages, "message"],
    [losses.unsentReplies, "unsent reply", "unsent replies"],
  ];
  const lost = kinds.filter(([howMany]) => howMany > 0).map((kind) => formatCount(...kind));
  if (lost.length === 0) return <p>Nothing else goes with it.</p>;
  return (
    <Callout tone="bad">
      <strong>With it go {formatList(lost)}.</strong>
      {losses.waitingSessions > 0 &&
        `Messages are still unanswered in ${formatCount(losses.waitingSessions, "session")}.`}
    </Callout>
  );
}

function Consequences({ change, setShown }: { change: Change; setShown: (shown: boolean) => void }) {
  const agent = useData(AGENT, "deleteAgentGroup" in change ? { slug: change.deleteAgentGroup } : null);
  const chat = useData(CHAT, "deleteMessagingGroup" in change ? change.deleteMessagingGroup : null);
  const effects = useData(EFFECTS, { changes: [change] });
  const losses = (agent.data ?? chat.data)?.losses;
  const error = agent.error ?? chat.error;
  const hasLosses = "deleteAgentGroup" in change || "deleteMessagingGroup" in change;
  const shown = !!effects.data && (!hasLosses || !!losses);
  useEffect(() => {
    setShown(shown);
    return () => setShown(false);
  }, [shown, setShown]);
  return (
    <Await loaded={error ? { error, data: undefined } : effects}>
      {({ previewChanges: { fallenChats, findingsAdded } }) => (
        <>
          {losses && <Losses losses={losses} />}
          {fallenChats.totalCount > 0 && (
            <Callout tone={fallenChats.nodes[0]?.publicRule ? "bad" : "warn"}>
              {fallenChats.nodes.map(({ chat, agent, publicRule }) => (
                <span key={chat.id}>
                  <b>{chatTitle(chat)}</b>{" "}
                  {agent ? `falls to a routing rule, and so to ${agent}.` : !publicRule && "will reach no agent."}
                  {publicRule && (
                    <strong>
                      {" "}
                      {agent ? "It opens" : "opens"} to everyone under {publicRule}.
                    </strong>
                  )}
                </span>
              ))}
              {fallenChats.totalCount > fallenChats.nodes.length &&
                `And ${formatNumber(fallenChats.totalCount - fallenChats.nodes.length)} more.`}
            </Callout>
          )}
          <Findings findings={findingsAdded} />
          <ChangeReplay changes={[change]} />
        </>
      )}
    </Await>
  );
}

/** Deletes a part of the topology, after showing what goes with it and where its chats end up. */
export function DeleteButton({ change, children, ...confirm }: DeleteProps & { change: Change }) {
  const [shown, setShown] = useState(false);
  return (
    <ConfirmDelete {...confirm} disabled={!shown}>
      <p>{children}</p>
      <Consequences change={change} setShown={setShown} />
    </ConfirmDelete>
  );
}
