import { button, dialog, field, region } from "./support/controls";
import { expect, navigate, test } from "./support/fixtures";
import { threeLevels, troubles } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test("an irreversible action asks first, and names what it affects", async ({ page, server, visit }) => {
  await troubles(server);
  const { secret } = await server.token("ADMIN");
  await visit("/attention", secret);
  await button(region(page, "Dead turns"), "Discard").click();
  await expect(dialog(page, "Discard this?")).toContainText("1 message from 9 in discord:help");
  await button(page, "Cancel").click();

  await navigate(page, "/settings");
  await field(page, "Keep messages for (days)").fill("30");
  await button(page, "Save").click();
  await expect(dialog(page, "Delete older messages?")).toContainText("0 messages from before");
  expect(await server.api("{ settings { retentionDays } queues { deadTurns } }")).toEqual({
    settings: { retentionDays: null },
    queues: { deadTurns: 1 },
  });
  await button(page, "Save and delete").click();
  await expect.poll(() => server.api("{ settings { retentionDays } }")).toEqual({ settings: { retentionDays: 30 } });

  await navigate(page, "/people");
  await button(page, "Ada").click();
  await button(page, "Remove slack:U1").click();
  await expect(dialog(page, "Remove slack:U1?")).toContainText("It loses the roles of Ada");

  await navigate(page, "/tokens");
  await button(page, "Revoke token").click();
  await expect(page.getByRole("dialog")).toContainText("You are signed in with this token");
});

test.describe(() => {
  test.use({ expectedErrors: /WebSocket/ });

  test("unclaimed work, a reply that would be blocked and a hung server are reported", async ({
    page,
    server,
    visit,
  }) => {
    await page.clock.install();
    await server.route({ chat: "tg:-2001", sender: "1", text: "Anyone?", isMention: true });
    await server.api(`mutation { updateMessagingGroup(chat: "tg:-2002", input: {listenOnly: true}) { id } }`);
    await visit("/why?chat=tg:-2002&sender=1&mention=true");
    await expect(page.getByText("The reply of wren would be blocked. The chat is listen-only.")).toBeVisible();

    await navigate(page, "/attention");
    await page.clock.fastForward("13:00");
    await expect(region(page, "Waiting for a worker")).toContainText("In Family");

    await expect(page.getByRole("img", { name: "live" })).toBeVisible();
    server.setSuspended(true);
    await expect(async () => {
      await page.clock.runFor(5000);
      expect(await page.getByText("Reconnecting to the server").count()).toBe(1);
    }).toPass({ intervals: [50], timeout: 20_000 });
    server.setSuspended(false);
  });
});
