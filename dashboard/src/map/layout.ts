/** Where everything on the map goes. Sources (chats and rules) are on the left, agents on the right. */

export const NODE_HEIGHT = 48;
const ROW = NODE_HEIGHT + 10;
const GROUP_GAP = 20;
/** A wire leaves its source in a lane of its own, which holds its label. */
const LANE = 26;

export interface Link {
  id: string;
  source: string;
  agent: string;
}

/** The agents, in groups that share sources. Following the shared sources puts such agents next to each other. */
function connectedGroups(agents: string[], byAgent: Map<string, Link[]>, bySource: Map<string, Link[]>) {
  const seen = new Set<string>();
  const visit = (agent: string): string[] => {
    if (seen.has(agent)) return [];
    seen.add(agent);
    const neighbours = (byAgent.get(agent) ?? []).flatMap(({ source }) => bySource.get(source) ?? []);
    return [agent, ...neighbours.flatMap((link) => visit(link.agent))];
  };
  return agents.map(visit).filter((group) => group.length > 0);
}

/**
 * The top of each node, and how far each wire's lane is below the middle of its source.
 * An agent sits level with its sources, so that few wires cross and none is long.
 */
export function place(sources: string[], agents: string[], links: Link[]) {
  const byAgent = Map.groupBy(links, (link) => link.agent);
  const bySource = Map.groupBy(links, (link) => link.source);
  const fanOut = (source: string) => bySource.get(source)?.length ?? 0;
  const tops = new Map<string, number>();
  let left = 0;
  let right = 0;

  const wired = agents.filter((agent) => byAgent.has(agent));
  for (const group of connectedGroups(wired, byAgent, bySource)) {
    for (const agent of group) {
      const own = (byAgent.get(agent) ?? []).map((link) => link.source);
      // Shared sources go last, nearest to the next agent.
      const fresh = own.filter((source) => !tops.has(source)).sort((a, b) => fanOut(a) - fanOut(b));
      for (const source of fresh) {
        const room = Math.max(ROW, fanOut(source) * LANE);
        tops.set(source, left + (room - ROW) / 2);
        left += room;
      }
      const rows = own.map((source) => tops.get(source) ?? 0);
      // Beside a long list, the agent stays near the top, where it is seen without scrolling.
      const first = Math.min(...rows);
      const top = Math.max(right, Math.min((first + Math.max(...rows)) / 2, first + 4 * ROW));
      tops.set(agent, top);
      right = top + ROW;
    }
    left = right = Math.max(left, right) + GROUP_GAP;
  }

  const stack = (nodes: string[], from: number) =>
    nodes.filter((node) => !tops.has(node)).reduce((top, node) => (tops.set(node, top), top + ROW), from);
  const lanes = new Map<string, number>();
  for (const fan of bySource.values()) {
    fan.sort((a, b) => (tops.get(a.agent) ?? 0) - (tops.get(b.agent) ?? 0));
    fan.forEach(({ id }, index) => lanes.set(id, (index - (fan.length - 1) / 2) * LANE));
  }
  return { tops, lanes, height: Math.max(stack(sources, left), stack(agents, right)) };
}

export interface Point {
  x: number;
  y: number;
}

/** A smooth line through the points, level at each of them. */
export function curve(start: Point, ...points: Point[]) {
  const bends = points.map((to, index) => {
    const from = points[index - 1] ?? start;
    const middle = (from.x + to.x) / 2;
    return `C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}`;
  });
  return `M${start.x},${start.y} ${bends.join(" ")}`;
}
