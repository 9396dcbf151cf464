import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { AGENT_REF } from "../domain/fragments";
import { useDraft } from "../forms/draft";

export const AGENT = graphql(
  `
    query Agent($slug: String!) {
      settings {
        globalInstructions
      }
      agent: agentGroup(slug: $slug) {
        ...AgentRef
        version
        description
        instructions
        model
        isMain
        classificationCeiling
        escalationMarker
        timeZone
        links
        tools {
          profile
          allow
          deny
        }
        resetPolicy {
          idleMinutes
          dailyHour
          timeZone
        }
        wirings(first: 0) {
          totalCount
        }
      }
    }
  `,
  [AGENT_REF],
);
const UPDATE = graphql(`
  mutation UpdateAgent($slug: String!, $input: UpdateAgentGroupInput!) {
    saved: updateAgentGroup(slug: $slug, input: $input) {
      version
    }
  }
`);

export type Agent = NonNullable<ResultOf<typeof AGENT>["agent"]>;

/** A draft of some of an agent's fields, and the way to save it. */
export function useAgentDraft<Values extends Schema<"UpdateAgentGroupInput">>(
  formName: string,
  { id, slug, version }: Agent,
  saved: Values,
) {
  const request = useRequest();
  const draft = useDraft(`${id} ${formName}`, saved, version);
  return {
    draft,
    save: (expectedVersion?: number) => request(UPDATE, { slug, input: { ...draft.edits, expectedVersion } }),
  };
}
