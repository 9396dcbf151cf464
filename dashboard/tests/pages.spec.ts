import { button, region } from "./support/controls";
import { expect, expectAccessible, expectLoaded, test } from "./support/fixtures";
import type { Server } from "./support/server";
import { awkwardNames, HOSTILE, LONG_NAME, threeLevels, troubles } from "./support/topology";

/** Fills the installation, and returns a link to every page. */
async function everyPage(server: Server) {
  await threeLevels(server);
  await troubles(server);
  await awkwardNames(server);
  await server.create("IsolationPolicy", {
    name: "Shop",
    first: { channelType: "discord" },
    second: { classification: "INTERNAL" },
  });
  await server.create("RoutingRule", { agent: "support", channelType: "whatsapp", isGroup: false });
  const { messageId, decisions } = await server.route({
    chat: "wa:+8613800",
    sender: "1",
    senderName: LONG_NAME,
    text: HOSTILE,
    isMention: true,
  });
  await server.answer("haneul", { text: "안녕하세요! 你好 👋" });
  const lists =
    "attention reports policies sessions schedules activity activity/audit agents chats wirings rules accounts people tokens settings console";
  return [
    "/",
    "/why?chat=tg:-2001&sender=5&mention=true",
    `/why/${messageId}`,
    `/sessions/${decisions[0].sessionId}`,
    "/agents/haneul",
    "/inbox?chat=whatsapp:%2B8613800",
    "/agents/wren/instructions",
    "/chats/overview?chat=slack:C-LONG",
    ...lists.split(" ").map((list) => `/${list}`),
  ];
}

const LOOKS = {
  light: { colorScheme: "light" },
  "dark-phone": { colorScheme: "dark", viewport: { width: 390, height: 844 } },
} as const;

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);

    test("every page is accessible and fits the screen", async ({ page, server, visit }) => {
      // It runs axe on about 25 pages.
      test.slow();
      const paths = await everyPage(server);
      await visit("/");
      for (const path of paths) {
        await test.step(path, async () => {
          await page.evaluate((path) => history.pushState(null, "", path), path);
          await expectAccessible(page);
          await expect(page.getByRole("alert")).toHaveCount(0);
          const overflow = await page.locator(".page-body").evaluate((body) => body.scrollWidth - body.clientWidth);
          expect.soft(overflow).toBe(0);
        });
      }
    });
  });
}

test("names and messages show as the text they are", async ({ page, server, visit }) => {
  await awkwardNames(server);
  await server.route({ chat: "matrix:!a/b%2F?c#d", sender: "1", text: HOSTILE, isMention: true });
  await visit("/");
  for (const name of ["하늘 🌤️", "小满的家庭群 👨‍👩‍👧", HOSTILE, LONG_NAME])
    await expect(region(page, "Map")).toContainText(name);
  await page.getByRole("navigation").getByRole("link", { name: "Chats" }).click();
  await page.getByRole("link", { name: HOSTILE }).click();
  await page.getByRole("link", { name: "Messages" }).click();
  await page.reload();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(HOSTILE);
  await expect(page.getByRole("cell", { name: HOSTILE })).toBeVisible();
});

test("the theme is remembered, and an unknown link says so", async ({ page, visit }) => {
  await visit("/agents/nobody");
  await expect(page.getByText("No such agent")).toBeVisible();
  await button(page, "Switch theme").click();
  await visit("/nowhere");
  await expectLoaded(page);
  await expect(page.getByText("No such page")).toBeVisible();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});
