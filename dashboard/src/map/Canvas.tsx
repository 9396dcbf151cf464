import { Focus, TriangleAlert } from "lucide-react";
import { useRef, useState, type PointerEvent } from "react";
import { Link } from "wouter";
import { useWidth } from "../ui/hooks";
import type { Graph, MapNode } from "./graph";
import { curve, NODE_HEIGHT, place, type Point } from "./layout";
import { POLICY_LINE_WIDTH, PolicyLines } from "./PolicyLines";
import "./map.css";

type Side = "source" | "agent";

interface Drag {
  node: MapNode;
  side: Side;
  to: Point;
  target?: MapNode;
}

/** Below this gap between the columns, a wire's label shrinks to its mark. */
const ROOM_FOR_LABELS = 230;

function FindingMark({ findings }: { findings: string[] }) {
  if (findings.length === 0) return null;
  return (
    <span className="finding-mark" role="img" aria-label={findings.join(" ")} title={findings.join("\n")}>
      <TriangleAlert />
    </span>
  );
}

/** `pulses` holds a number for each wire that a message has just passed along; a new number replays the light. */
export function Canvas({ graph, pulses }: { graph: Graph; pulses: ReadonlyMap<string, number> }) {
  const [width, measure] = useWidth();
  const svg = useRef<SVGSVGElement>(null);
  const [hovered, setHovered] = useState<string>();
  const [drag, setDrag] = useState<Drag>();
  const dragged = useRef(false);

  const ids = (nodes: MapNode[]) => nodes.map((node) => node.id);
  const { tops, lanes, height } = place(ids(graph.sources), ids(graph.agents), graph.wires);
  const nodeWidth = Math.min(250, width * (width < 600 ? 0.4 : 0.29));
  const compact = width - 2 * nodeWidth < ROOM_FOR_LABELS;
  const jack = (id: string, side: Side) => ({
    x: side === "source" ? nodeWidth : width - nodeWidth,
    y: (tops.get(id) ?? 0) + NODE_HEIGHT / 2,
  });
  const [laneStart, laneEnd] = compact ? [14, 30] : [26, 130];
  const wires = graph.wires.map((wire) => {
    const from = jack(wire.source, "source");
    const lane = { x: from.x + laneStart, y: from.y + (lanes.get(wire.id) ?? 0) };
    return { ...wire, lane, path: curve(from, lane, { ...lane, x: from.x + laneEnd }, jack(wire.agent, "agent")) };
  });

  const traced = wires.filter((wire) => [wire.id, wire.source, wire.agent].includes(hovered ?? ""));
  const lit = new Set(traced.flatMap((wire) => [wire.id, wire.source, wire.agent]));
  const dimmed = (id: string) => (!drag && lit.size > 0 && !lit.has(id)) || undefined;
  const tracing = (id: string) => ({
    onPointerEnter: () => setHovered(id),
    onPointerLeave: () => setHovered(undefined),
  });

  function pull(event: PointerEvent, node: MapNode, side: Side) {
    if (!event.currentTarget.hasPointerCapture(event.pointerId) || !svg.current) return;
    const box = svg.current.getBoundingClientRect();
    const to = { x: event.clientX - box.left, y: event.clientY - box.top };
    const from = jack(node.id, side);
    if (!drag && Math.hypot(to.x - from.x, to.y - from.y) < 14) return;
    const under = document.elementFromPoint(event.clientX, event.clientY)?.closest<HTMLElement>("[data-node]");
    const target = (side === "source" ? graph.agents : graph.sources).find(
      ({ id, wire }) => wire && id === under?.dataset.node,
    );
    setDrag({ node, side, target, to: target ? jack(target.id, side === "source" ? "agent" : "source") : to });
  }

  function release() {
    dragged.current = !!drag;
    if (drag?.target) drag.node.wire?.(drag.target);
    setDrag(undefined);
  }

  const column = (nodes: MapNode[], side: Side) =>
    nodes
      .toSorted((a, b) => (tops.get(a.id) ?? 0) - (tops.get(b.id) ?? 0))
      .map((node) => (
        <li
          key={node.id}
          className={`map-node ${side}`}
          style={{ top: tops.get(node.id), width: nodeWidth, height: NODE_HEIGHT }}
          data-node={node.id}
          data-stand-in={node.standIn}
          data-dimmed={dimmed(node.id)}
          data-target={drag?.target?.id === node.id || undefined}
          {...tracing(node.id)}
        >
          <button type="button" className="row grow" onClick={node.open}>
            {node.content}
            <FindingMark findings={node.findings} />
          </button>
          {node.focusHref && (
            <Link
              href={node.focusHref}
              className="focus"
              aria-label={`Focus on ${node.title}`}
              title="Show only what this is wired to"
            >
              <Focus />
            </Link>
          )}
          {node.wire && (
            <button
              type="button"
              className="jack"
              aria-label={`Wire ${node.title}`}
              title="Drag to wire"
              onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
              onPointerMove={(event) => pull(event, node, side)}
              onPointerUp={release}
              onPointerCancel={() => setDrag(undefined)}
              onClick={(event) => (event.detail === 0 || !dragged.current) && node.wire?.()}
            />
          )}
        </li>
      ));

  return (
    <div
      className="map-canvas"
      style={{ paddingLeft: graph.policies.length * POLICY_LINE_WIDTH }}
      data-compact={compact || undefined}
    >
      <div ref={measure} className="map-columns" aria-hidden>
        <span style={{ width: nodeWidth }}>Chats</span>
        <span style={{ width: nodeWidth }}>Agents</span>
      </div>
      {width > 0 && (
        <div className="map-plane" style={{ height }}>
          <svg ref={svg} width={width} height={height} aria-hidden>
            {wires.map(({ id, tone, dashed, path }) => (
              <g key={id} data-tone={tone} data-dimmed={dimmed(id)}>
                <path className={dashed ? "wire dashed" : "wire"} d={path} />
                {pulses.has(id) && <path key={pulses.get(id)} className="pulse" pathLength={1} d={path} />}
              </g>
            ))}
            {drag && (
              <path className="wire dashed" data-tone="accent" d={curve(jack(drag.node.id, drag.side), drag.to)} />
            )}
          </svg>
          <PolicyLines policies={graph.policies} tops={tops} />
          <ul aria-label="Chats and rules">{column(graph.sources, "source")}</ul>
          <ul aria-label="Wirings">
            {wires.map(
              ({ id, tone, label, lane }) =>
                label && (
                  <li
                    key={id}
                    className="wire-label"
                    style={{ left: lane.x, top: lane.y }}
                    data-tone={tone}
                    data-dimmed={dimmed(id)}
                  >
                    <button
                      type="button"
                      aria-label={`${label.title} (${label.mark} ${label.text})`}
                      title={label.title}
                      onClick={label.open}
                      {...tracing(id)}
                    >
                      <span className="level-mark">{label.mark}</span>
                      {!compact && <span className="truncate">{label.text}</span>}
                      {!compact && <FindingMark findings={label.findings} />}
                    </button>
                  </li>
                ),
            )}
          </ul>
          <ul aria-label="Agents">{column(graph.agents, "agent")}</ul>
        </div>
      )}
    </div>
  );
}
