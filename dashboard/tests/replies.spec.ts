import type { Page } from "@playwright/test";
import { button, field, region } from "./support/controls";
import { expect, expectAccessible, test } from "./support/fixtures";
import type { Server } from "./support/server";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

async function sendReply(page: Page, server: Server) {
  await field(page, "Your reply").fill("A private answer.");
  await button(page, "Send").click();
  await expect(page.getByText("Queued for sending")).toBeVisible();
  return (await server.api("{ outboundMessages { nodes { chat threadId } } }")).outboundMessages.nodes;
}

test("in an agent-shared session, a message that arrives before typing does not move the reply", async ({
  page,
  server,
  visit,
}) => {
  const { decisions } = await server.route({ chat: "slack:C-SHOP", sender: "U1", text: "A private question" });
  await visit(`/sessions/${decisions[0].sessionId}`);
  await expect(region(page, "Conversation")).toContainText("in reply to U1: A private question");
  await server.route({ chat: "github:acme/shop", sender: "ada", text: "A public comment", threadId: "42" });
  await expect(region(page, "Conversation")).toContainText("A public comment");
  expect(await sendReply(page, server)).toEqual([{ chat: "slack:C-SHOP", threadId: null }]);
});

test("in a shared session with two threads, the operator must select the message", async ({ page, server, visit }) => {
  const ask = (threadId: string) =>
    server.route({ chat: "tg:-2001", sender: "1", text: `Order ${threadId}`, threadId, isMention: true });
  await ask("first");
  await visit(`/sessions/${(await ask("second")).decisions[0].sessionId}`);
  await field(page, "Your reply").fill("A private answer.");
  await expect(button(page, "Send")).toBeDisabled();
  await button(page.getByRole("listitem").filter({ hasText: "Order first" }), "Reply").click();
  await expectAccessible(page);
  expect(await sendReply(page, server)).toEqual([{ chat: "tg:-2001", threadId: "first" }]);
});

test("a reply from Needs attention enters the selected message's thread and session", async ({
  page,
  server,
  visit,
}) => {
  const ask = (sender: string) => server.route({ chat: "discord:help", sender, text: "Help", threadRoot: sender });
  await ask("customer-1");
  await server.api(`mutation { pauseChat(chat: "discord:help") { id } }`);
  await visit("/attention");
  await region(page, "Waiting for a person").getByRole("link", { name: "Open" }).click();
  await button(page.getByRole("listitem").filter({ hasText: "customer-1" }), "Reply").click();
  await ask("customer-2");
  await expect(page.getByRole("listitem").filter({ hasText: "customer-2" })).toBeVisible();
  expect(await sendReply(page, server)).toEqual([{ chat: "discord:help", threadId: "customer-1" }]);
  expect((await server.api("{ sessions { nodes { label lastSeq } } }")).sessions.nodes).toEqual([
    { label: "customer-2", lastSeq: 1 },
    { label: "customer-1", lastSeq: 2 },
  ]);
});
