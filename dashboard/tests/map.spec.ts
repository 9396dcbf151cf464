import type { Page } from "@playwright/test";
import { button, dialog, field, pick, region } from "./support/controls";
import { expect, expectAccessible, test } from "./support/fixtures";
import { largeTopology, threeLevels } from "./support/topology";

const answer = (page: Page, question: RegExp, answer: string) =>
  page
    .getByRole("group", { name: question })
    .getByRole("radio", { name: new RegExp(`^${answer}`) })
    .check();

test("a newcomer gets from nothing to a routed message", { tag: "@postgres" }, async ({ page, server, visit }) => {
  await visit("/");
  await button(page, "Connect a chat").click();
  await field(page, "Chat").fill("no address");
  await field(page, "Agent").fill("First Helper");
  await button(page, "Continue").click();
  await expect(field(page, "Chat")).toHaveAttribute("aria-invalid", "true");
  await field(page, "Chat").fill("tg:123");
  await button(page, "Continue").click();
  await answer(page, /Who may speak/, "Anyone");
  await button(page, "Continue").click();
  await expect(page.getByText("New agent")).toBeVisible();
  await button(page, "Connect").click();
  await button(page, "Try a message").click();
  await expect(page.getByText("It would wake first-helper.")).toBeVisible();
  expect((await server.api("{ sessions { totalCount } }")).sessions.totalCount).toBe(0);

  await button(page, "Route it for real").click();
  await button(page, "Route it").click();
  await page.getByRole("link", { name: /^session \d+/ }).click();
  await expect(region(page, "Conversation")).toContainText("@first-helper hello");
});

test("the answers decide the level, and the review shows what will be shared", async ({ page, server, visit }) => {
  await threeLevels(server);
  await visit("/");
  await button(page, "Connect a chat").click();
  const flow = dialog(page, "Connect a chat");
  await field(flow, "Chat").fill("tg:5");
  await pick(flow, "Agent", "Wren");
  await button(flow, "Continue").click();
  await expect(flow).toContainText("already receives Family and Running club");
  await answer(page, /be known in those chats/, "No");
  await expect(flow.getByRole("status")).toContainText("3 · Separate");
  await answer(page, /be known in those chats/, "Yes");
  await answer(page, /each other's messages/, "No");
  await expect(flow.getByRole("status")).toContainText("2 · One agent");
  await answer(page, /each other's messages/, "Yes");
  await field(flow, "Share the conversation of").fill("tg:-2001");
  await flow.getByRole("option", { name: "Family" }).click();
  await answer(page, /Who may speak/, "Anyone");
  await expectAccessible(page);
  await button(flow, "Continue").click();
  await expect(flow.getByRole("definition")).toContainText(["1 · One conversation", "Family", "Running club"]);
  await expect(flow).toContainText("Give the open chats sessions of their own");

  await button(flow, "Back").click();
  await answer(page, /Who may speak/, "Known people only");
  await button(flow, "Continue").click();
  await button(flow, "Connect").click();
  await button(page, "Done").click();
  const sessionIn = async (chat: string) =>
    (await server.route({ chat, sender: "1", text: "hi", isMention: true })).decisions[0].sessionId;
  expect(await sessionIn("tg:5")).toBe(await sessionIn("tg:-2001"));
  expect(await sessionIn("tg:5")).not.toBe(await sessionIn("tg:-2002"));
});

test("dragging wires a chat, findings show in place, and messages light their path", async ({
  page,
  server,
  visit,
}) => {
  await threeLevels(server);
  await visit("/");
  await button(page, "Wire #help").dragTo(button(page, /^Wren/), { steps: 4 });
  await expect(field(page, "Chat")).toHaveValue("discord:help");
  await expect(field(page, "Agent")).toHaveValue("wren");
  await button(page, "Continue").click();
  await answer(page, /be known in those chats/, "Yes");
  await answer(page, /each other's messages/, "No");
  await button(page, "Continue").click();
  await button(page, "Connect").click();
  await button(page, "Done").click();
  await expect(button(page, /^#help to Wren: One agent/).getByRole("img")).toBeVisible();
  await expect(region(page, "Isolation")).toContainText("Use a separate agent");

  await server.route({ chat: "slack:C-SHOP", sender: "U1", text: "hi", isMention: true });
  await expect(page.locator("[data-tone=level-1] > .pulse")).toHaveCount(1);

  await button(page, /^Family tg/).click();
  await field(page, "Name").fill("Home");
  await button(page, "Save").click();
  await expect(button(page, /^Home to Wren/)).toBeVisible();
  await button(page, "Table").click();
  await expect(page.getByRole("row", { name: /Home.*Wren.*One agent/ })).toBeVisible();
});

test("100 agents and 1,000 chats stay readable through search and focus", async ({ page, server, visit }) => {
  await largeTopology(server);
  await visit("/");
  await expect(page.getByText("100 agents · 1,000 chats")).toBeVisible();
  await button(page, "62 more chats").click();
  await expect(region(page, "Map")).toContainText("Chats 1–40 of 70");
  await field(page, "Search chats and agents").fill("Room 777");
  await expect(button(page, /^Room 777 to agent-0077/)).toBeVisible();
  await expect(page.locator("[data-node]")).toHaveCount(2);
});

test("a chat that must stay apart gets an agent of its own", async ({ page, server, visit }) => {
  await threeLevels(server);
  await visit("/");
  await button(page, "Connect a chat").click();
  const flow = dialog(page, "Connect a chat");
  await field(flow, "Chat").fill("tg:5");
  await pick(flow, "Agent", "Wren");
  await button(flow, "Continue").click();
  await answer(page, /be known in those chats/, "No");
  await field(flow, "Name of a new agent for this chat").fill("家庭 bot");
  await button(flow, "Continue").click();
  await button(flow, "Connect").click();
  await button(page, "Done").click();
  const { wirings } = await server.api(`{ wirings(filter: {chat: "tg:5"}) { nodes { agentGroup { slug name } } } }`);
  expect(wirings.nodes).toEqual([{ agentGroup: { slug: "bot-5bb6-5ead", name: "家庭 bot" } }]);
});
