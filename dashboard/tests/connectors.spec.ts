import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { button, dialog, field, region } from "./support/controls";
import { test as base, expect, expectAccessible } from "./support/fixtures";
import { HOSTILE } from "./support/topology";

const GOOD_TOKEN = "4711:the-good-token";
const BAD_TOKEN = "4712:the-revoked-token";

/** The URL of a mock Telegram server, which accepts one token and repeats any other in its error. */
const test = base.extend<{ updates: object[]; telegram: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  updates: async ({}, use) => use([]),
  telegram: async ({ updates }, use) => {
    const mockServer = createServer(async (request, response) => {
      const [, bot, method] = (request.url ?? "").split("/");
      const respond = (status: number, body: object) =>
        response.writeHead(status).end(JSON.stringify({ ok: status === 200, ...body }));
      if (bot !== `bot${GOOD_TOKEN}`) respond(401, { error_code: 401, description: `Unauthorized: ${bot} ${HOSTILE}` });
      else if (method === "getMe")
        respond(200, { result: { id: 4711, is_bot: true, first_name: "Wren", username: "wren_bot" } });
      else {
        const { timeout } = JSON.parse(await text(request));
        // A long poll without updates stays open.
        if (timeout === 0) respond(200, { result: [] });
        else if (updates.length > 0) respond(200, { result: updates.splice(0) });
      }
    }).listen(0, "127.0.0.1");
    await once(mockServer, "listening");
    await use(`http://127.0.0.1:${(mockServer.address() as AddressInfo).port}`);
    mockServer.close().closeAllConnections();
  },
});

test("a connector shows its state and last error, and never its token", async ({ page, server, telegram, visit }) => {
  const account = (name: string) => `[telegram.${name}]\nbase_url = "${telegram}"\ntoken.file = "${name}.token"\n`;
  server.write("default.token", GOOD_TOKEN);
  server.write("work.token", BAD_TOKEN);
  server.write("patchbay.toml", account("default") + account("work"));
  await visit("/accounts");

  const connectors = region(page, "Connectors").getByRole("listitem");
  await expect(connectors).toHaveText([/wren_bot.*telegram · default.*Connected$/, /telegram · work.*Failing/]);
  await expect(connectors.last()).toContainText(`Unauthorized: bot[token] ${HOSTILE} (HTTP 401)`);
  expect(await page.content()).not.toMatch(/the-(good|revoked)-token/);
  await expectAccessible(page);

  await page.getByRole("link", { name: "Needs attention" }).click();
  await expect(region(page, "Failing connectors").getByRole("listitem")).toHaveText([/telegram · work.*Unauthorized/]);

  await page.getByRole("link", { name: "Accounts" }).click();
  server.write("work.token", GOOD_TOKEN);
  await expect(connectors.last()).toHaveText(/wren_bot.*Connected.*Earlier error/);
});

test("with one bot on the account work, Connect and pairing use that account", async ({
  page,
  server,
  telegram,
  visit,
}) => {
  server.write("work.token", GOOD_TOKEN);
  server.write("patchbay.toml", `[telegram.work]\nbase_url = "${telegram}"\ntoken.file = "work.token"\n`);
  await server.create("AgentGroup", { slug: "wren", name: "Home assistant" });
  await visit("/accounts");
  await button(region(page, "Connectors"), "New pairing code").click();
  await field(page, "Agent").fill("home assistant");
  await page.keyboard.press("Enter");
  await expect(dialog(page, "Send this code to the bot")).toContainText(/expires in 1[45] min.*pair-\w{4}-\w{4}/);
  await button(page, "Done").click();

  await page.getByRole("link", { name: "Chats" }).click();
  await button(page, "Connect a chat").click();
  await field(page, "Chat").fill("telegram:42");
  await field(page, "Agent").fill("Home assistant");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("group", { name: /Who may speak/ })).toBeVisible();
  await button(page, "Continue").click();
  await button(page, "Connect").click();
  await expect(dialog(page, "Connected")).toContainText("tg:42 · work is wired to wren");
  expect(await server.api("{ agentGroups { totalCount } messagingGroups { nodes { account } } }")).toEqual({
    agentGroups: { totalCount: 1 },
    messagingGroups: { nodes: [{ account: "work" }] },
  });
});

test("an unreadable event is listed, retried and discarded", async ({ page, server, telegram, updates, visit }) => {
  updates.push({ update_id: 1, message: { message_id: 1, chat: "not an object", text: "hello" } });
  server.write("default.token", GOOD_TOKEN);
  server.write("patchbay.toml", `[telegram.default]\nbase_url = "${telegram}"\ntoken.file = "default.token"\n`);
  const getAttempts = async () => (await server.api("{ failedEvents { nodes { attempts } } }")).failedEvents.nodes;
  await expect.poll(getAttempts).toEqual([{ attempts: 1 }]);
  await visit("/attention");

  const event = region(page, "Failed events").getByRole("listitem");
  await expect(event).toContainText(/telegram · default.*1 attempt/);
  await expectAccessible(page);
  await event.getByRole("button", { name: "Retry" }).click();
  await expect.poll(getAttempts).toEqual([{ attempts: 2 }]);
  await event.getByRole("button", { name: "Discard" }).click();
  await button(dialog(page, "Discard this?"), "Discard").click();
  await expect(page.getByText("All clear")).toBeVisible();
  expect(await getAttempts()).toEqual([]);
});
