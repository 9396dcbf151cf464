import type { Server } from "./server";

export const HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>";
export const LONG_NAME = "Quarterly planning with the whole of the extended platform and reliability group "
  .repeat(2)
  .trim();

const apply = (server: Server, changes: object[]) =>
  server.api("mutation ($changes: [ChangeInput!]!) { applyChanges(changes: $changes) }", { changes });

const wired = (agent: string, chat: string, name: string, settings: object = {}, terms: object = {}) => [
  { createMessagingGroup: { chat, name, ...settings } },
  { createWiring: { agent, chat, ...terms } },
];

/** The three isolation levels, with Ada as the owner. */
export async function threeLevels(server: Server) {
  const together = { sessionMode: "AGENT_SHARED", triggerRules: { whenIgnored: "ACCUMULATE" } };
  await apply(server, [
    { createAgentGroup: { slug: "builder", name: "Builder", description: "Looks after the shop's code" } },
    ...wired("builder", "slack:C-SHOP", "#shop", { classification: "INTERNAL" }, together),
    ...wired("builder", "github:acme/shop", "acme/shop", { classification: "INTERNAL" }, together),
    { createAgentGroup: { slug: "wren", name: "Wren", instructions: "Be brief." } },
    ...wired("wren", "tg:-2001", "Family"),
    ...wired("wren", "tg:-2002", "Running club", {}, { triggerRules: { engage: "MENTION_STICKY" } }),
    { createAgentGroup: { slug: "support", name: "Support" } },
    ...wired(
      "support",
      "discord:help",
      "#help",
      { senderPolicy: "PUBLIC" },
      { sessionMode: "PER_THREAD", triggerRules: { engage: "ALWAYS" } },
    ),
  ]);
  await server.create("Person", { name: "Ada", identities: ["tg:1", "slack:U1", "github:ada"] });
  await server.api(`mutation { grantRole(identity: "tg:1", role: OWNER) { id } }`);
}

/** Names and texts that are easy to mangle. */
export async function awkwardNames(server: Server) {
  await apply(server, [
    { createAgentGroup: { slug: "haneul", name: "하늘 🌤️" } },
    ...wired("haneul", "wa:+8613800", "小满的家庭群 👨‍👩‍👧", { senderPolicy: "PUBLIC" }),
    ...wired("haneul", "matrix:!a/b%2F?c#d", HOSTILE, { senderPolicy: "PUBLIC" }),
    ...wired("haneul", "slack:C-LONG", LONG_NAME),
  ]);
}

/** One of each thing that waits for an operator. Needs `threeLevels`. */
export async function troubles(server: Server) {
  const ask = (chat: string, sender: string, text: string, more: object = {}) =>
    server.route({ chat, sender, text, isMention: true, ...more });
  await ask("tg:-2001", "77", "Can I join the picnic?", { senderName: "A stranger" });
  await ask("tg:-3000", "78", "Is this bot on?", { chatName: "Book club" });

  await ask("discord:help", "9", "My order is late.", { threadId: "order-1" });
  const { claimTurns } = await server.api(`mutation { claimTurns(agent: "support") { id } }`);
  const report = { exitCode: 3, log: "Traceback: the model is out of credit" };
  await server.api(
    `mutation ($id: ID!, $report: RunReportInput) { failTurn(id: $id, error: "The command failed", retry: false, report: $report) { id } }`,
    { id: claimTurns[0].id, report },
  );

  await ask("tg:-2002", "1", "How far on Sunday?");
  const { id } = await server.answer("wren", { text: "Twelve kilometres." });
  await server.api(`mutation { claimOutbound(channelType: "telegram") { id } }`);
  await server.api(
    `mutation ($id: ID!) { failOutbound(id: $id, input: {error: "The bot was removed", permanent: true}) { id } }`,
    { id },
  );

  await ask("slack:C-SHOP", "U1", "Tell the family about the release.");
  await server.answer("builder", { text: "Version 2 ships on Friday.", chat: "tg:-2001" });
}

/** 100 agents with ten chats each, but for the first, which takes sixty from the last six. */
export async function largeTopology(server: Server) {
  const slug = (index: number) => `agent-${String(index).padStart(4, "0")}`;
  const changes: object[] = Array.from({ length: 100 }, (_, index) => ({ createAgentGroup: { slug: slug(index) } }));
  for (let index = 0; index < 1000; index++) {
    const agent = slug(index < 940 ? Math.floor(index / 10) : 0);
    changes.push(...wired(agent, `slack:C${index}`, `Room ${index}`, { senderPolicy: "PUBLIC" }));
  }
  for (let start = 0; start < changes.length; start += 1000) await apply(server, changes.slice(start, start + 1000));
}
