import { useEffect, useState } from "react";
import { graphql } from "../api/graphql";
import { useEvents } from "../api/live";
import type { View } from "./view";

const ROUTED = graphql(`
  subscription Routed {
    messageRouted {
      messagingGroup {
        id
      }
      decisions {
        agent
        stored
        routingRuleId
      }
    }
  }
`);

/** As long as the light takes to travel along a wire. */
const PULSE_MS = 1100;

/** For each wire that a message has just passed along, when that was. */
export function usePulses(view: View | undefined) {
  const [pulses, setPulses] = useState<ReadonlyMap<string, number>>(new Map());

  useEvents(ROUTED, ({ messageRouted: { messagingGroup, decisions } }) => {
    const now = Date.now();
    const wires = decisions.flatMap(({ agent, stored, routingRuleId }) => {
      if (!stored) return [];
      if (routingRuleId) return `wire ${routingRuleId}`;
      const wiring = view?.wirings.find(
        (wiring) => wiring.messagingGroup.id === messagingGroup?.id && wiring.agentGroup.slug === agent,
      );
      const abridged = view?.abridged.find(({ slug }) => slug === agent);
      return wiring?.id ?? (abridged ? `wire more ${abridged.id}` : []);
    });
    const fresh = wires.filter((wire) => now - (pulses.get(wire) ?? 0) > PULSE_MS);
    if (fresh.length > 0) setPulses((lit) => new Map([...lit, ...fresh.map((wire) => [wire, now] as const)]));
  });

  useEffect(() => {
    if (pulses.size === 0) return;
    const timer = setTimeout(() => setPulses(new Map()), 2 * PULSE_MS);
    return () => clearTimeout(timer);
  }, [pulses]);
  return pulses;
}
