import { button, field, pick, region } from "./support/controls";
import { expect, test } from "./support/fixtures";
import { threeLevels, troubles } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test("Why? explains a message as it is typed and afterwards, with the fix at hand", async ({ page, server, visit }) => {
  await visit("/why");
  await pick(page, "Chat", "Family");
  await field(page, "Sender").fill("55");
  await field(page, "Text").fill("a secret");
  await expect(region(page, "Verdicts")).toContainText("Sender refused");
  await button(page, "Admit this sender").click();
  await expect(region(page, "Verdicts")).toContainText("Not triggered");
  await page.getByLabel("Mentions the bot").check();
  await expect(page.getByText("It would wake wren.")).toBeVisible();
  expect(page.url()).toBe(`${server.url}/why?chat=tg%3A-2001&sender=55&mention=true`);

  await page.getByRole("navigation").getByRole("link", { name: "Activity" }).click();
  await expect(page.getByText("No messages yet")).toBeVisible();
  await server.route({ chat: "tg:-9", sender: "1", text: "anyone?", isMention: true });
  await page
    .getByRole("row", { name: /Dropped/ })
    .getByRole("link", { name: "Why?" })
    .click();
  await expect(page.getByText("The chat has no wiring")).toBeVisible();
  await button(page, "Wire this chat").click();
  await expect(field(page.getByRole("dialog"), "Chat")).toHaveValue("tg:-9");
});

test("a dropped message has a current verdict only if that does not depend on its text", async ({
  page,
  server,
  visit,
}) => {
  await server.route({ chat: "tg:-9", sender: "1", text: "anyone?" });
  const { messages } = await server.api("{ messages { nodes { id } } }");
  await visit(`/why/${messages.nodes[0].id}`);
  await button(page, "What would happen now?").click();
  await expect(page.getByRole("dialog")).toContainText("The chat has no wiring");

  await server.api(`mutation {
    createRoutingRule(input: { agent: "wren", senderPolicy: PUBLIC, triggerRules: { pattern: "anyone" } }) { id }
  }`);
  await expect(page.getByRole("dialog")).toContainText("The verdict depends on the text");
});

test("a session tells context from replies, and takes an operator's reply and a reset", async ({
  page,
  server,
  visit,
}) => {
  await server.route({ chat: "github:acme/shop", sender: "ada", text: "The build is red.", threadId: "42" });
  const { decisions } = await server.route({
    chat: "slack:C-SHOP",
    sender: "U1",
    text: "Why?",
    threadId: "t1",
    isMention: true,
  });
  await visit(`/sessions/${decisions[0].sessionId}`);
  const entries = region(page, "Conversation").getByRole("listitem");
  await expect(entries).toContainText([/in acme\/shop · thread 42.*Context/, "in #shop · thread t1"]);
  await server.answer("builder", { text: "A test times out." });
  await expect(entries.last()).toContainText(/Builder.*to slack:C-SHOP.*A test times out/);
  await expect(region(page, "About this session")).toContainText("Internal");

  await button(entries.filter({ hasText: "in #shop" }), "Reply").click();
  await field(page, "Your reply").fill("I am on it.");
  await server.route({ chat: "github:acme/shop", sender: "ada", text: "Meanwhile, elsewhere.", threadId: "42" });
  await expect(entries.last()).toContainText("Meanwhile, elsewhere.");
  await button(page, "Send").click();
  await expect(entries.last()).toContainText(/Operator.*I am on it/);
  const { outboundMessages } = await server.api("{ outboundMessages(first: 1) { nodes { chat threadId text } } }");
  expect(outboundMessages.nodes).toEqual([{ chat: "slack:C-SHOP", threadId: "t1", text: "I am on it." }]);

  await button(page, "Reset").click();
  await button(page.getByRole("dialog"), "Reset").click();
  await expect(page.getByText("Closed", { exact: true })).toBeVisible();
});

test("everything that needs attention has its action", { tag: "@postgres" }, async ({ page, server, visit }) => {
  await troubles(server);
  await visit("/chats/overview?chat=github:acme/shop");
  await button(page, "Take over").click();
  await button(page.getByRole("dialog"), "Take over").click();
  await page.getByRole("link", { name: "Needs attention 6" }).click();
  await expect(region(page, "Dead turns")).toContainText("exit status 3");
  await page.getByText("Standard error").click();
  await expect(page.getByText("the model is out of credit")).toBeVisible();

  const actions = {
    Approvals: "Approve",
    "Waiting for a person": "Hand back",
    "Unwired chats": "Block",
    "Dead turns": "Retry",
    "Failed replies": "Retry",
  };
  for (const [queue, action] of Object.entries(actions)) {
    await button(region(page, queue), action).click();
    await expect(region(page, queue)).toBeHidden();
  }
  // The reply is not permitted, and behind that block it is a write-down.
  await button(page, "Release").click();
  await button(page.getByRole("dialog"), "Release").click();
  await expect(page.getByRole("alert")).toContainText(/Not sent.*above this chat's classification/);
  await button(page.getByRole("dialog"), "Release").click();
  await expect(page.getByText("All clear")).toBeVisible();
  const left = await server.api(
    "{ outboundMessages(filter: {status: PENDING}) { nodes { noticeKind } } sessions(filter: {waiting: true}) { totalCount } }",
  );
  const replies = left.outboundMessages.nodes.filter((node: { noticeKind: string | null }) => !node.noticeKind);
  expect([replies.length, left.sessions.totalCount]).toEqual([2, 2]);
});

test("the console runs examples, completes fields and shows the schema's docs", async ({ page, visit }) => {
  await visit("/console");
  await button(page, "Run").click();
  await expect(region(page, "Result")).toContainText(`"jid": "github:acme/shop"`);
  await field(page, "Examples").selectOption("Explain a message");
  await button(page, "Run").click();
  await expect(region(page, "Result")).toContainText("NO_ROUTE");

  await field(page, "Query").fill("{ nope }");
  await expect(page.locator(".cm-lintRange")).toBeVisible();
  await field(page, "Query").fill("");
  await page.keyboard.type("{ viewer { rol");
  // The list ignores a click while it catches up with the typing.
  await expect(async () => {
    await page.getByRole("option", { name: /^role/ }).click();
    await expect(field(page, "Query")).toContainText("role", { timeout: 1000 });
  }).toPass();
  await page.keyboard.press("Control+Enter");
  await expect(region(page, "Result")).toContainText(`"role": "ADMIN"`);

  await field(page, "Search the schema").fill("explainRoute");
  await button(region(page, "Schema"), "MessageInput!").click();
  await expect(region(page, "Schema")).toContainText("a retry is safe");
});
