import type { MapPolicy } from "./graph";
import { NODE_HEIGHT } from "./layout";

export const POLICY_LINE_WIDTH = 24;

/** One vertical line for each policy, left of the chats, with a marker at each chat that it selects. */
export function PolicyLines({ policies, tops }: { policies: MapPolicy[]; tops: Map<string, number> }) {
  return policies.map(({ id, title, tone, members }, index) => {
    const getY = (nodeId: string) => (tops.get(nodeId) ?? 0) + NODE_HEIGHT / 2;
    const positions = members.map(({ nodeId }) => getY(nodeId));
    const [top, bottom] = [Math.min(...positions), Math.max(...positions)];
    return (
      <ul
        key={id}
        className="policy-line"
        aria-label={title}
        title={title}
        data-tone={tone}
        style={{ top, height: bottom - top, left: -(index + 1) * POLICY_LINE_WIDTH }}
      >
        {members.map(({ nodeId, name, side }) => (
          <li key={nodeId} data-side={side} style={{ top: getY(nodeId) - top }}>
            <span className="visually-hidden">{name}: </span>
            {side}
          </li>
        ))}
      </ul>
    );
  });
}
