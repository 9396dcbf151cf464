// Apollo Client with graphql-ws, set up as docs/api.md shows, against a real server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ApolloClient, InMemoryCache, gql } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { defer, retry, tap } from "rxjs";
import { authorization, createDataDirectory, startServer } from "./server.js";

const MESSAGES = gql`
  subscription ($after: String) {
    messageRouted(after: $after, filter: { chat: "web:watched" }) { cursor text }
  }
`;

test("a subscriber that is disconnected while messages arrive receives each event once", { timeout: 60_000 }, async (context) => {
  using dataDirectory = createDataDirectory();
  await using servers = new AsyncDisposableStack();
  let server = servers.use(await startServer(dataDirectory));
  const execute = async (query) => {
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(`${server.url}/graphql`, { method: "POST", headers, body: JSON.stringify({ query }) });
    const { data, errors } = await response.json();
    assert.equal(errors, undefined);
    return data;
  };
  await execute(`mutation {
    createAgentGroup(input: {slug: "wren"}) { id }
    createRoutingRule(input: {agent: "wren", senderPolicy: PUBLIC, triggerRules: {engage: ALWAYS}}) { id }
  }`);

  let socket;
  let connectionCount = 0;
  const transport = createClient({
    url: () => `${server.url.replace("http", "ws")}/graphql`,
    connectionParams: { authorization },
    // Its own retry would send the first `after` again.
    retryAttempts: 0,
    on: {
      connected: (connectedSocket) => {
        socket = connectedSocket;
        connectionCount += 1;
      },
    },
  });
  const apollo = new ApolloClient({ link: new GraphQLWsLink(transport), cache: new InMemoryCache() });
  let after = (await execute("{ eventCursor }")).eventCursor;
  const received = [];
  const subscription = defer(() => apollo.subscribe({ query: MESSAGES, variables: { after } }))
    .pipe(
      tap(({ data, error }) => {
        if (error) throw error;
        after = data.messageRouted.cursor;
      }),
      retry({ delay: 100 }),
    )
    .subscribe(({ data }) => received.push(data.messageRouted.text));
  context.after(() => subscription.unsubscribe());

  const expected = [];
  const routeMessages = async (count) => {
    for (let index = 0; index < count; index++) {
      const text = `message ${expected.length}`;
      expected.push(text);
      await execute(`mutation { routeMessages(inputs: [
        {chat: "web:watched", text: "${text}"}, {chat: "web:other", text: "other"}
      ]) { outcome } }`);
    }
  };
  const waitForLastMessage = async () => {
    while (received.at(-1) !== expected.at(-1)) await sleep(10, undefined, { signal: context.signal });
  };
  const restartServer = async () => {
    await server.kill();
    server = servers.use(await startServer(dataDirectory));
  };
  for (const disconnect of [() => socket.close(4499), restartServer, () => socket.close(4499)]) {
    await routeMessages(1);
    await waitForLastMessage();
    await routeMessages(10);
    await disconnect();
    await routeMessages(20);
  }
  await waitForLastMessage();
  assert.deepEqual(received, expected);
  assert.ok(connectionCount >= 4, `${connectionCount} connections`);
});
