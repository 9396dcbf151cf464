import type { ReactNode } from "react";
import type { Tone } from "../ui/display";
import type { Link } from "./layout";

/** What the canvas draws. It knows nothing of where these came from. */
export interface MapNode {
  id: string;
  /** How the node is called by screen readers and in tooltips. */
  title: string;
  content: ReactNode;
  /** Drawn with a dashed outline: a rule, or a count of chats that are not shown. */
  standIn?: boolean;
  findings: string[];
  open: () => void;
  focusHref?: string;
  /** Present on what can be wired. It gets the node at the other end, or none when the jack was only clicked. */
  wire?: (other?: MapNode) => void;
}

export interface MapWire extends Link {
  tone: Tone;
  dashed: boolean;
  label?: { mark: string; text: string; title: string; findings: string[]; open: () => void };
}

export interface MapPolicy {
  id: string;
  title: string;
  tone: Tone;
  members: { nodeId: string; name: string; side: string }[];
}

export interface Graph {
  policies: MapPolicy[];
  sources: MapNode[];
  agents: MapNode[];
  wires: MapWire[];
}
