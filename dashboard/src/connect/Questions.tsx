import { chatTitle, LevelBadge } from "../domain/names";
import { ENGAGE, LEVELS, SENDER_POLICIES, SESSION_MODES } from "../domain/vocabulary";
import type { Draft } from "../forms/draft";
import { ChoiceField, SelectField, TextField } from "../forms/fields";
import { Callout } from "../ui/display";
import { formatList, formatNumber } from "../ui/format";
import { PartnerField } from "./PartnerField";
import { getPartner, hasOtherChats, type Answers, type Partner, type Plan, type Situation } from "./plan";

const YES_NO = { yes: { label: "Yes" }, no: { label: "No" } };
const MAX_LISTED_CHATS = 4;
const { MENTION, MENTION_STICKY, ALWAYS } = ENGAGE;
const { SHARED, PER_THREAD, PER_PERSON } = SESSION_MODES;

function describeOtherChats({ wirings, routingRules }: NonNullable<Situation["agent"]>) {
  const others = wirings.nodes.slice(0, MAX_LISTED_CHATS).map((wiring) => chatTitle(wiring.messagingGroup));
  if (wirings.totalCount > MAX_LISTED_CHATS) others.push(`${formatNumber(wirings.totalCount - MAX_LISTED_CHATS)} more`);
  if (routingRules.totalCount > 0) others.push("every chat that its routing rules match");
  if (others.length === 0) return "has no wirings, but may remember the chats that it received earlier";
  return `already receives ${formatList(others)}`;
}

interface Props {
  draft: Draft<Answers>;
  situation: Situation;
  plan: Plan;
  setPartner: (partner: Partner) => void;
}

export function Questions({ draft, situation, plan, setPartner }: Props) {
  const partner = getPartner(situation);
  const { values, bind } = draft;
  const { agent } = situation;
  const { level } = plan;
  const wirings = agent?.wirings.nodes ?? [];
  const otherAgents = situation.chat?.wirings.nodes.map(({ agentGroup }) => agentGroup.name) ?? [];
  // Otherwise other wirings or deleted chats can lower it, which only the review determines.
  const isLevelDecidedByAnswers = otherAgents.length === 0 && (!agent || hasOtherChats(situation));
  return (
    <>
      {otherAgents.length > 0 && (
        <Callout tone="warn">
          This chat stays wired to {formatList(otherAgents)}, and keeps what it shares there. The review shows the
          resulting level.
        </Callout>
      )}
      {agent && hasOtherChats(situation) && (
        <>
          <p className="prose">
            <b>{agent.name}</b> {describeOtherChats(agent)}.
          </p>
          <ChoiceField
            inline
            label="May everything said here be known in those chats?"
            options={YES_NO}
            {...bind("shareMemory")}
          />
          {values.shareMemory === "yes" && wirings.length > 0 && (
            <ChoiceField
              inline
              label="Should they see each other's messages?"
              options={YES_NO}
              {...bind("shareConversation")}
            />
          )}
          {level === 1 && wirings.length > 1 && partner && (
            <PartnerField agent={agent.slug} value={partner} onChange={setPartner} />
          )}
          {level === 3 && <TextField label="Name of a new agent for this chat" required {...bind("ownAgent")} />}
        </>
      )}
      {level && isLevelDecidedByAnswers && (
        <div className="code-block row wrap" role="status">
          <span className="field-label">Proposed level</span>
          <LevelBadge level={level} />
          <span className="hint">{LEVELS[level].hint}</span>
        </div>
      )}
      <ChoiceField
        label="Who may speak?"
        options={SENDER_POLICIES}
        {...bind("senderPolicy")}
        value={plan.senderPolicy}
      />
      <div className="columns">
        <SelectField label="Wakes" options={{ MENTION, MENTION_STICKY, ALWAYS }} {...bind("engage")} />
        {level !== 1 && (
          <SelectField label="Sessions" options={{ SHARED, PER_THREAD, PER_PERSON }} {...bind("sessionMode")} />
        )}
      </div>
    </>
  );
}
