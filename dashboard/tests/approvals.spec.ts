import type { Locator, Page } from "@playwright/test";
import { button, dialog, field, region } from "./support/controls";
import { expect, test } from "./support/fixtures";
import type { Server } from "./support/server";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

const holdMessage = (server: Server, sender: string) =>
  server.route({ chat: "tg:-2001", sender, text: "Let me in", isMention: true });
const getRow = (page: Page, sender: string) =>
  region(page, "Approvals").getByRole("listitem").filter({ hasText: sender });
const listWaiting = async (server: Server) =>
  (await server.api("{ approvals { nodes { sender } } }")).approvals.nodes.map((one: { sender: string }) => one.sender);

/** Moves the pointer onto `target` once that is enabled. */
async function aimAt(target: Locator) {
  await expect(target).toBeEnabled();
  await target.hover();
}

async function clickInPlace(page: Page, clickCount = 1) {
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
}

test("a second click on Approve does not admit the sender whose row moved under the pointer", async ({
  page,
  server,
  visit,
}) => {
  for (const sender of ["701", "702"]) await holdMessage(server, sender);
  await page.clock.install();
  await visit("/attention");
  const rows = region(page, "Approvals").getByRole("listitem");
  await aimAt(button(rows.first(), "Approve"));
  await page.clock.pauseAt(await page.evaluate(() => Date.now() + 5000));
  await clickInPlace(page);
  await expect(rows).toHaveCount(1);
  // The browser reports a fast second click as a double click, and a slow one as a new click.
  await clickInPlace(page, 2);
  await clickInPlace(page);
  await expect(page.getByText("The list changed, so nothing was done")).toBeVisible();
  expect(await listWaiting(server)).toHaveLength(1);
});

test("a new row does not move under the pointer", async ({ page, server, visit }) => {
  await holdMessage(server, "701");
  await visit("/attention");
  await aimAt(button(getRow(page, "tg:701"), "Approve"));
  await holdMessage(server, "702");
  await expect(button(getRow(page, "tg:702"), "Approve")).toBeEnabled();
  await clickInPlace(page);
  await expect.poll(() => listWaiting(server)).toEqual(["tg:702"]);
});

test("linking another person's identity needs a confirmed merge", async ({ page, server, visit }) => {
  const id = await server.create("Person", { name: "Guest", identities: ["tg:9"] });
  const countPeople = async () => (await server.api("{ people { totalCount } }")).people.totalCount;
  await visit(`/people?person=${id}`);
  await button(page, "Link an identity").click();
  const form = dialog(page, "Link an identity");
  await field(form, "Identity").fill("slack:U1");
  await button(form, "Link").click();
  await expect(form.getByRole("alert")).toContainText("(Ada, owner) belong to different people");
  expect(await countPeople()).toBe(2);
  await form.getByLabel("Merge the two people").check();
  await button(form, "Merge").click();
  await expect.poll(countPeople).toBe(1);
});

test("deleting a blocked person is rejected, and the block stays", async ({ page, server, visit }) => {
  await visit(`/people?person=${await server.create("Person", { identities: ["discord:9"], blocked: true })}`);
  await button(page, "Delete person").click();
  await button(page, "Delete").click();
  await expect(page.getByRole("alert")).toContainText("would lift the block");
  expect((await server.route({ chat: "discord:help", sender: "9", text: "Hello" })).outcome).toBe("DROPPED");
});

test("an approval that no agent would accept shows the error, and the sender keeps waiting", async ({
  page,
  server,
  visit,
}) => {
  await holdMessage(server, "701");
  await server.create("Person", { identities: ["tg:701"], blocked: true });
  await visit("/attention");
  await button(getRow(page, "tg:701"), "Approve").click();
  await expect(page.getByRole("log").getByText(/stay held/)).toBeVisible();
  await expect(page.getByText("their messages are routed")).toHaveCount(0);
  expect(await listWaiting(server)).toEqual(["tg:701"]);
});
