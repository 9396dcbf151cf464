// Runs the GraphQL over HTTP specification's own audit against a real server. Every MUST has to pass.
import { auditServer } from "graphql-http";
import { authorization, createDataDirectory, startServer } from "./server.js";

using dataDirectory = createDataDirectory();
await using server = await startServer(dataDirectory);
const results = await auditServer({
  url: `${server.url}/graphql`,
  fetchFn: (target, options) => fetch(target, { ...options, headers: { ...options?.headers, authorization } }),
});
const missed = results.filter((result) => result.status !== "ok");
missed.forEach((result) => console.log(`${result.name}: ${result.reason}`));
console.log(`${results.length - missed.length} of ${results.length} audits are met`);
process.exitCode = missed.some((result) => result.name.startsWith("MUST")) ? 1 : 0;
