import { graphql, type ResultOf } from "../api/graphql";
import { AGENT_REF, CHAT_REF, TRIGGER } from "../domain/fragments";

export const WIRING = graphql(
  `
    query Wiring($id: ID!) {
      wiring(id: $id) {
        id
        version
        enabled
        sessionMode
        sessionName
        priority
        fallthrough
        triggerRules {
          ...Trigger
        }
        agentGroup {
          ...AgentRef
        }
        messagingGroup {
          ...ChatRef
        }
      }
    }
  `,
  [TRIGGER, AGENT_REF, CHAT_REF],
);

export type Wiring = NonNullable<ResultOf<typeof WIRING>["wiring"]>;
