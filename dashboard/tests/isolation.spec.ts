import type { Page } from "@playwright/test";
import { button, dialog, field } from "./support/controls";
import { expect, navigate, test } from "./support/fixtures";
import type { Server } from "./support/server";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

const answerYes = (page: Page, name: RegExp) => page.getByRole("group", { name }).getByLabel("Yes").check();
const getFact = (page: Page, label: string) => page.locator(`dt:text-is("${label}") + dd`);
const routeMessage = async (server: Server, chat: string, sender: string) =>
  (await server.route({ chat, sender, text: "A secret", isMention: true })).decisions[0].sessionId;

async function startConnecting(page: Page, chat: string, agent: string) {
  await button(page, "Connect a chat").click();
  await field(dialog(page, "Connect a chat"), "Chat").fill(chat);
  await field(dialog(page, "Connect a chat"), "Agent").fill(agent);
  await page.getByRole("heading", { name: "Connect a chat" }).click();
  await button(page, "Continue").click();
  await expect(page.getByRole("group", { name: /Who may speak/ })).toBeVisible();
}

async function deleteWirings(server: Server, agent: string) {
  const { wirings } = await server.api(`{ wirings(filter: {agent: "${agent}"}) { nodes { id } } }`);
  for (const { id } of wirings.nodes) await server.api(`mutation { deleteWiring(id: "${id}") }`);
}

test("a new pair at level 1 gets a new session, and the review names the past chat", async ({
  page,
  server,
  visit,
}) => {
  const oldSessionId = await routeMessage(server, "slack:C-SHOP", "U1");
  await deleteWirings(server, "builder");
  await visit("/");
  await startConnecting(page, "tg:-7", "builder");
  await expect(page.getByRole("dialog")).toContainText("may remember the chats that it received earlier");
  await answerYes(page, /be known in those chats/);
  await button(page, "Continue").click();
  await expect(getFact(page, "Isolation")).toContainText("2 · One agent");
  await button(page, "Connect").click();
  await button(page, "Done").click();

  await startConnecting(page, "tg:-8", "builder");
  await answerYes(page, /be known in those chats/);
  await answerYes(page, /each other's messages/);
  await button(page, "Continue").click();
  await expect(getFact(page, "Conversation shared with")).toHaveText("tg:-7");
  await expect(getFact(page, "Of these, past chats")).toHaveText("slack:C-SHOP");
  await button(page, "Connect").click();
  await button(page, "Done").click();
  const sessionId = await routeMessage(server, "tg:-8", "1");
  expect(sessionId).not.toBe(oldSessionId);
  expect(await routeMessage(server, "tg:-7", "1")).toBe(sessionId);
});

test("a chat that shares through another wiring is never called separate", async ({ page, visit }) => {
  await visit("/");
  await startConnecting(page, "slack:C-SHOP", "newcomer");
  await expect(page.getByRole("dialog")).toContainText("stays wired to Builder");
  await expect(page.getByRole("dialog")).not.toContainText("Separate");
  await button(page, "Continue").click();
  await expect(getFact(page, "Isolation")).toContainText("1 · One conversation");
  await expect(getFact(page, "Conversation shared with")).toHaveText("github:acme/shop");
});

test("a review that another admin made untrue is not saved, and is shown again", async ({ page, server, visit }) => {
  await server.create("AgentGroup", { slug: "vault" });
  await visit("/");
  await startConnecting(page, "tg:-7", "vault");
  await button(page, "Continue").click();
  await expect(getFact(page, "Isolation")).toContainText("3 · Separate");
  await server.create("Wiring", { agent: "vault", chat: "discord:help" });
  await button(page, "Connect").click();
  await expect(page.getByRole("alert")).toContainText("Nothing was saved");
  await expect(getFact(page, "Agent shared with")).toHaveText("discord:help");
  expect(await server.api(`{ messagingGroup(chat: "tg:-7") { id } }`)).toEqual({ messagingGroup: null });
  await button(page, "Connect").click();
  await expect(dialog(page, "Connected")).toBeVisible();
});

test("a deletion preview says that a chat opens to everyone, and counts schedules", async ({ page, server, visit }) => {
  await server.create("RoutingRule", { agent: "support", senderPolicy: "PUBLIC" });
  await visit("/chats/overview?chat=tg:-2001");
  await button(page, "Delete chat").click();
  await expect(page.getByRole("dialog")).toContainText("It opens to everyone under the default rule.");

  await server.create("Schedule", {
    agent: "wren",
    chat: "tg:-2001",
    prompt: "Post the notes",
    kind: "CRON",
    value: "0 9 * * *",
  });
  await navigate(page, "/agents/wren");
  await button(page, "Delete agent").click();
  await expect(page.getByRole("dialog")).toContainText("1 schedule");
});
