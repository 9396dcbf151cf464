import { initGraphQLTada } from "gql.tada";
import type { introspection } from "./schema";

/** Parses a document, and types it from ../schema.graphql. */
export const graphql = initGraphQLTada<{
  introspection: introspection;
  disableMasking: true;
  scalars: { DateTime: string; JSON: unknown };
}>();

/** The values of an enum, or the shape of an input, by its name in the schema. */
export type Schema<Name extends Parameters<typeof graphql.scalar>[0]> = ReturnType<typeof graphql.scalar<Name>>;

export type { ResultOf, VariablesOf } from "gql.tada";
