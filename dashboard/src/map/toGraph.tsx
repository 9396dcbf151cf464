import { Ban, Ear, Ellipsis, Hand, Lock, Split, Star } from "lucide-react";
import { openConnect } from "../connect/ConnectButton";
import { AgentName, ChatName, chatTitle, Name } from "../domain/names";
import { paths } from "../domain/paths";
import { CLASSIFICATIONS, levelTerm, SESSION_MODES } from "../domain/vocabulary";
import type { Finding } from "../isolation/finding";
import { isSelected, type Policy } from "../policies/policy";
import { describeRule } from "../rules/conditions";
import { formatCount } from "../ui/format";
import { describeTrigger } from "../wirings/trigger";
import type { Graph, MapNode, MapPolicy, MapWire } from "./graph";
import type { View } from "./view";

export interface Handlers {
  isAdmin: boolean;
  navigate: (href: string) => void;
  openAgent: (slug: string) => void;
  openChat: (chat: View["chats"][number]) => void;
  openWiring: (id: string) => void;
  openRule: (id: string) => void;
}

const distinct = <Row extends { id: string }>(rows: Row[]) => [...new Map(rows.map((row) => [row.id, row])).values()];

export const agentsOf = (view: View) => distinct([...view.agents, ...view.wirings.map((wiring) => wiring.agentGroup)]);

function ChatMarks({ chat: { classification, listenOnly, paused, blocked } }: { chat: View["chats"][number] }) {
  const marks = [
    [classification !== "PUBLIC", Lock, CLASSIFICATIONS[classification].label],
    [listenOnly, Ear, "Listen-only"],
    [paused, Hand, "Taken over"],
    [blocked, Ban, "Blocked"],
  ] as const;
  return marks.map(
    ([on, Icon, label]) =>
      on && (
        <Icon key={label} role="img" aria-label={label}>
          <title>{label}</title>
        </Icon>
      ),
  );
}

/** More lines would leave no width for the graph. The side panel lists every policy. */
const MAX_DRAWN_POLICIES = 4;

function toMapPolicy(policy: Policy, chats: View["chats"], wirings: View["wirings"]): MapPolicy[] {
  const members = chats.flatMap((chat) => {
    const isOpen = wirings
      .filter(({ messagingGroup }) => messagingGroup.id === chat.id)
      .map(
        ({ triggerRules }) =>
          chat.senderPolicy === "PUBLIC" &&
          triggerRules.senderScope === "ALL" &&
          triggerRules.includeSenders.length === 0,
      );
    const side =
      (isSelected(policy.first, chat, isOpen) ? "A" : "") + (isSelected(policy.second, chat, isOpen) ? "B" : "");
    return side ? { nodeId: chat.id, name: chatTitle(chat), side } : [];
  });
  return members.length > 0
    ? [{ id: policy.id, title: `Policy ${policy.name}`, tone: policy.violation ? "bad" : "accent", members }]
    : [];
}

/** Turns a view of the topology into nodes and wires, with each finding on what it concerns. */
export function toGraph(view: View, findings: Finding[], policies: Policy[], on: Handlers): Graph {
  const wirings = distinct(view.wirings);
  const rules = distinct(view.rules);
  const chats = distinct([...view.chats, ...wirings.map((wiring) => wiring.messagingGroup)]);
  const agents = agentsOf(view);
  const about = (concerns: (finding: Finding) => boolean) => findings.filter(concerns).map(({ message }) => message);
  const wire = (...ends: (string | undefined)[]) =>
    openConnect({
      chat: chats.find(({ id }) => ends.includes(id)),
      agent: agents.find(({ id }) => ends.includes(id))?.slug,
    });
  const wirable = (id: string) => (on.isAdmin ? (other?: MapNode) => wire(id, other?.id) : undefined);

  const chatNodes = chats.map((chat): MapNode => ({
    id: chat.id,
    title: chatTitle(chat),
    content: (
      <>
        <ChatName chat={chat} />
        <ChatMarks chat={chat} />
      </>
    ),
    findings: [],
    open: () => on.openChat(chat),
    focusHref: paths.chatOnMap(chat),
    wire: wirable(chat.id),
  }));
  const ruleNodes = rules.map((rule): MapNode => ({
    id: rule.id,
    title: describeRule(rule),
    content: (
      <Name
        icon={
          <span className="avatar plain">
            <Split />
          </span>
        }
        title={describeRule(rule)}
        detail="Routing rule"
      />
    ),
    standIn: true,
    findings: about(({ ruleIds }) => ruleIds.includes(rule.id)),
    open: () => on.openRule(rule.id),
  }));
  const agentNodes = agents.map((agent): MapNode => ({
    id: agent.id,
    title: agent.name,
    content: (
      <>
        <AgentName
          agent={agent}
          detail={agent.heard.totalCount > 0 ? formatCount(agent.heard.totalCount, "wired chat") : undefined}
        />
        {agent.isMain && (
          <Star role="img" aria-label="Main agent">
            <title>Main agent</title>
          </Star>
        )}
      </>
    ),
    findings: about(({ agents }) => agents.includes(agent.slug)),
    open: () => on.openAgent(agent.slug),
    focusHref: paths.agentOnMap(agent.slug),
    wire: wirable(agent.id),
  }));

  const wiringWires = wirings.map((wiring): MapWire => {
    const { id, messagingGroup, agentGroup, isolationLevel, sessionMode } = wiring;
    const level = levelTerm(isolationLevel);
    const text = describeTrigger(wiring);
    const title = `${chatTitle(messagingGroup)} to ${agentGroup.name}: ${[level.label, text, SESSION_MODES[sessionMode].label].join(" · ")}`;
    const label = {
      mark: String(isolationLevel ?? "–"),
      text,
      title,
      findings: about(({ wiringIds }) => wiringIds.includes(id)),
      open: () => on.openWiring(id),
    };
    return { id, source: messagingGroup.id, agent: agentGroup.id, tone: level.tone, dashed: !isolationLevel, label };
  });
  // A rule stands for many chats, which share at least its agent's memory.
  const ruleWires = rules.map((rule): MapWire => {
    const level = rule.enabled ? (rule.sessionMode === "AGENT_SHARED" ? 1 : 2) : null;
    const text = describeTrigger(rule);
    const label = {
      mark: String(level ?? "–"),
      text,
      title: `${describeRule(rule)} to ${rule.agentGroup.name}: ${text}`,
      findings: [],
      open: () => on.openRule(rule.id),
    };
    return {
      id: `wire ${rule.id}`,
      source: rule.id,
      agent: rule.agentGroup.id,
      tone: levelTerm(level).tone,
      dashed: true,
      label,
    };
  });

  const rest = distinct(view.abridged).flatMap((agent) => {
    const hidden = agent.heard.totalCount - wirings.filter((wiring) => wiring.agentGroup.id === agent.id).length;
    if (hidden <= 0) return [];
    const id = `more ${agent.id}`;
    const title = formatCount(hidden, "more chat");
    const content = (
      <Name
        icon={
          <span className="avatar plain">
            <Ellipsis />
          </span>
        }
        title={title}
      />
    );
    const node: MapNode = {
      id,
      title,
      content,
      standIn: true,
      findings: [],
      open: () => on.navigate(paths.agentOnMap(agent.slug)),
    };
    const wire: MapWire = { id: `wire ${id}`, source: id, agent: agent.id, tone: "neutral", dashed: true };
    return [{ node, wire }];
  });

  return {
    policies: policies.flatMap((policy) => toMapPolicy(policy, chats, wirings)).slice(0, MAX_DRAWN_POLICIES),
    sources: [...chatNodes, ...ruleNodes, ...rest.map(({ node }) => node)],
    agents: agentNodes,
    wires: [...wiringWires, ...ruleWires, ...rest.map(({ wire }) => wire)],
  };
}
