import { button, dialog, field, pick, region } from "./support/controls";
import { expect, expectAccessible, test } from "./support/fixtures";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test("an agent is created, instructed, linked and deleted with a preview", async ({ page, server, visit }) => {
  await visit("/settings");
  await field(page, "Global instructions").fill("Be kind.");
  await button(page, "Save").click();
  await page.getByRole("link", { name: "Agents" }).click();
  await button(page, "New agent").click();
  await field(page, "Name").fill("Night Owl");
  await button(page, "Create agent").click();
  await button(page, "Link an agent").click();
  await pick(dialog(page, "Link an agent"), "Agent", "Wren");
  await button(page, "Link").click();
  await expect(region(page, "Links")).toContainText("wren");
  await page.getByRole("link", { name: "Instructions" }).click();
  await field(page, "Instructions").fill("Hoot.");
  await expect(region(page, "What it is told")).toContainText("Be kind. Hoot.");
  await button(page, "Save").click();
  await expect
    .poll(
      async () =>
        (await server.api(`{ agentGroup(slug: "night-owl") { mergedInstructions } }`)).agentGroup.mergedInstructions,
    )
    .toBe("Be kind.\n\nHoot.");

  await server.create("RoutingRule", { agent: "support" });
  await server.route({ chat: "tg:-2001", sender: "1", text: "hi", isMention: true });
  await page.keyboard.press("Control+k");
  await page.keyboard.type("wren");
  await expect(page.getByRole("option", { name: "Wren" })).toBeVisible();
  await page.keyboard.press("Enter");
  await button(page, "Delete agent").click();
  await expect(page.getByRole("dialog")).toContainText("With it go 2 wirings, 1 link, 1 session, and 1 message.");
  await expect(page.getByRole("dialog")).toContainText("Family falls to a routing rule, and so to support.");
  await button(page, "Delete").click();
  await expect(page.getByRole("row")).toContainText(["Agent", "Builder", "Night Owl", "Support"]);
});

test("a pattern is tested as it is typed, and the audit log shows the change", async ({ page, server, visit }) => {
  await visit("/wirings?q=Family");
  await button(page, "Open the wiring of Family to Wren").click();
  const wiring = dialog(page, "Wiring");
  await field(wiring, "Wakes").selectOption("PATTERN");
  await field(wiring, "Pattern").fill("(?=dinner)");
  await expect(wiring.getByRole("status")).toContainText("does not compile");
  await field(wiring, "Pattern").fill("(?i)dinner");
  await field(wiring, "Try it on a message").fill("Lunch?");
  await expect(wiring.getByRole("status")).toHaveText("Does not fire");
  await field(wiring, "Try it on a message").fill("DINNER at six");
  await expect(wiring.getByRole("status")).toHaveText("Fires on “DINNER”");
  await field(wiring, "Priority").clear();
  await field(wiring, "Priority").pressSequentially("-5");
  await expectAccessible(page);
  await button(wiring, "Save").click();
  await expect(page.getByRole("row", { name: /Family/ })).toContainText("/(?i)dinner/");
  expect((await server.route({ chat: "tg:-2001", sender: "1", text: "dinner?" })).outcome).toBe("DELIVERED");

  await visit("/activity/audit");
  await page
    .getByRole("row", { name: /Changed Wiring · tg:-2001 → wren/ })
    .getByRole("button", { name: /^Wiring/ })
    .click();
  await expect(page.getByRole("dialog").getByRole("row", { name: "priority 0 -5" })).toBeVisible();
});

test("rules, people, tokens, accounts and schedules are managed", async ({ page, server, visit }) => {
  const go = (name: string) => page.getByRole("navigation").getByRole("link", { name }).click();
  await visit("/rules");
  await button(page, "New rule").click();
  await pick(page, "Agent", "Support");
  await field(page, "Platform").fill("whatsapp");
  await button(page, "Create rule").click();
  await button(page, "Chats on whatsapp").click();
  await field(page, "Kind of chat").selectOption("direct");
  await button(page, "Save").click();
  await expect(button(page, "DMs on whatsapp")).toBeVisible();

  await go("People");
  await button(page, "New person").click();
  await field(page, "Identities").fill("tg:8");
  await button(page, "Create person").click();
  await button(page, "Grant a role").click();
  await button(page, "Grant").click();
  await button(page, "Link an identity").click();
  await field(page, "Identity").fill("wa:8");
  await button(page, "Link").click();
  await expect(button(page, "Remove whatsapp:8")).toBeVisible();
  expect((await server.route({ chat: "wa:8", sender: "8", text: "hi", isGroup: false })).outcome).toBe("DELIVERED");
  await page.keyboard.press("Escape");

  await go("Tokens");
  await button(page, "New token").click();
  await field(page, "Name").fill("wall display");
  await field(page, "Expires").selectOption("30");
  await button(page, "Create token").click();
  const headers = { authorization: `Bearer ${await dialog(page, "Copy the token now").locator("pre").innerText()}` };
  const status = async () => (await fetch(`${server.url}/graphql?query={viewer{role}}`, { headers })).status;
  expect(await status()).toBe(200);
  await button(page, "Done").click();
  await expect(page.getByRole("row", { name: /wall display/ })).not.toContainText("Never");
  await button(page, "Revoke token").click();
  await button(page, "Revoke").click();
  await expect.poll(status).toBe(401);

  await go("Accounts");
  await button(page, "New account").click();
  await field(page, "Platform").fill("telegram");
  await field(page, "Classification").selectOption("CONFIDENTIAL");
  await button(page, "Create account").click();
  await expect(page.getByRole("row", { name: /telegram.*Confidential/ })).toBeVisible();

  await go("Schedules");
  await button(page, "New schedule").click();
  await pick(page, "Agent", "Wren");
  await pick(page, "Chat", "Family");
  await field(page, "What the agent is told").fill("Plan the week.");
  await field(page, "When").fill("0 9 * * MON");
  await button(page, "Create schedule").click();
  await button(page, "Pause").click();
  await expect(page.getByRole("row", { name: /Plan the week.*Paused/ })).toBeVisible();
});
