import { ArrowRight } from "lucide-react";
import type { ResultOf } from "../api/graphql";
import { ChangeReplay } from "../changes/ChangePreview";
import { describeSharing, PREVIEW } from "../changes/sharing";
import { AgentName, ChatName, chatTitle } from "../domain/names";
import { ENGAGE, SENDER_POLICIES } from "../domain/vocabulary";
import { Findings } from "../isolation/Findings";
import { Callout, Facts } from "../ui/display";
import { AccountWarning } from "./accounts";
import { getPartner, type Answers, type Plan, type Situation } from "./plan";

interface Props {
  answers: Answers;
  situation: Situation;
  plan: Plan;
  preview: ResultOf<typeof PREVIEW>["previewChanges"];
}

export function Review({ answers, situation, plan, preview }: Props) {
  const wirings = situation.agent?.wirings.nodes ?? [];
  const partner = getPartner(situation);
  const shared = preview.newlyShared.nodes.find(
    ({ wiringId, agent, chat }) =>
      wiringId &&
      agent === plan.agent &&
      wiringId !== partner?.id &&
      !wirings.some(({ messagingGroup }) => messagingGroup.id === chat?.id),
  );
  const titles = new Map(wirings.map(({ messagingGroup }) => [messagingGroup.jid, chatTitle(messagingGroup)]));

  const created = plan.changes.find((change) => "createAgentGroup" in change)?.createAgentGroup;
  const moved = plan.changes.some((change) => "updateWiring" in change) && partner;
  return (
    <>
      <div className="ends code-block">
        <ChatName chat={situation.chat ?? { ...answers.chat, name: answers.chatName }} />
        <ArrowRight className="muted" />
        <AgentName
          agent={{ slug: plan.agent, name: (created ?? situation.agent)?.name ?? plan.agent }}
          detail={created ? "New agent" : plan.agent}
        />
      </div>
      <Facts
        facts={{
          ...describeSharing(shared, titles),
          "Who may speak": SENDER_POLICIES[plan.senderPolicy].label,
          Wakes: ENGAGE[answers.engage].label,
        }}
      />
      {moved && (
        <Callout>
          {chatTitle(moved.messagingGroup)} moves into the shared conversation too. Its earlier sessions stay as they
          are.
        </Callout>
      )}
      <AccountWarning chat={answers.chat} connectors={situation.connectors} />
      <Findings findings={preview.findingsAdded} />
      <ChangeReplay changes={plan.changes} />
    </>
  );
}
