import { graphql, type ResultOf } from "../api/graphql";
import { ROLES } from "../domain/vocabulary";

export const PERSON = graphql(`
  fragment PersonRow on Person {
    id
    version
    name
    blocked
    identities
    roles {
      role
      agent
    }
  }
`);

export type Person = ResultOf<typeof PERSON>;

export const personTitle = ({ name, identities }: Person) => name ?? identities[0] ?? "Unnamed";

export const describeRole = ({ role, agent }: Person["roles"][number]) =>
  `${ROLES[role].label} ${agent ? `of ${agent}` : "everywhere"}`;
