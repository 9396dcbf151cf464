import { graphql, type ResultOf } from "../api/graphql";

export const FINDING = graphql(`
  fragment Found on Finding {
    key
    kind
    severity
    message
    fix
    agents
    wiringIds
    ruleIds
  }
`);

export type Finding = ResultOf<typeof FINDING>;
