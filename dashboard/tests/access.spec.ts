import { button, field } from "./support/controls";
import { expect, expectAccessible, expectLoaded, test } from "./support/fixtures";

import { threeLevels, troubles } from "./support/topology";

test("the sign-in link leaves no token in the address, and the first load is small", async ({
  page,
  server,
  visit,
}) => {
  await threeLevels(server);
  await visit("/");
  await expect(button(page, /^Family to Wren/)).toBeVisible();
  expect(page.url()).toBe(`${server.url}/`);
  await page.evaluate(() => document.fonts.ready);
  const bytes = await page.evaluate(() =>
    performance.getEntries().reduce((sum, entry) => sum + ((entry as PerformanceResourceTiming).transferSize ?? 0), 0),
  );
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThan(250_000);

  expect(await page.evaluate(() => document.cookie + JSON.stringify(localStorage))).toMatch(
    /^\{"patchbay.csrf":"[\w-]+"\}$/,
  );
  await page.reload();
  await button(page, "Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await expect.poll(() => page.context().cookies()).toEqual([]);
});

test("a viewer sees no text and no button that would fail", async ({ page, server, visit }) => {
  await threeLevels(server);
  await troubles(server);
  await visit("/attention", (await server.token("VIEWER")).secret);
  await expect(page.getByText("Hidden from viewers")).toHaveCount(3);
  await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
  await expect(page.getByRole("link", { name: "Tokens" })).toHaveCount(0);

  const changing = /^(New|Connect|Wire|Save|Delete|Reset|Send|Take over|Remove|Link|Admit|Add|Route)\b/;
  const paths = [
    "/agents/wren",
    "/chats/overview?chat=tg:-2001",
    "/why?chat=tg:-2001&sender=5",
    "/rules",
    "/people",
    "/accounts",
    "/schedules?q=notes",
    "/policies",
    "/inbox?chat=tg:-2001",
    "/settings",
    "/",
  ];
  for (const path of paths) {
    await page.evaluate((path) => history.pushState(null, "", path), path);
    await expectLoaded(page);
    await expect(page.getByRole("alert")).toHaveCount(0);
    await expect(button(page, changing)).toHaveCount(0);
  }
  await button(page, /^Family to Wren/).click();
  await expect(field(page, "Priority")).toBeDisabled();
  await expect(button(page, changing)).toHaveCount(0);
});

test.describe(() => {
  test.use({ expectedErrors: /status of 40[13]|WebSocket/ });

  test("a wrong, a worker's or a revoked token ends at the sign-in page", async ({ page, server }) => {
    const signIn = async (token: string) => {
      await field(page, "Token").fill(token);
      await button(page, "Sign in").click();
    };
    await page.goto(`${server.url}/people#token=pb_cut%E2%80%A6off`);
    await expect(page.getByRole("alert")).toContainText("Was the link cut off?");
    await signIn("wrong");
    await expect(page.getByRole("alert")).toContainText("does not know this token");
    await expectAccessible(page);
    await signIn((await server.token(`CHANNEL, channelType: "slack"`)).secret);
    await expect(page.getByRole("alert")).toContainText("needs an admin or a viewer token");

    const { id, secret } = await server.token("VIEWER");
    await signIn(` ${secret} `);
    await expect(page.getByRole("heading", { name: "People" })).toBeVisible();
    await expect(page.getByRole("img", { name: "live" })).toBeVisible();
    await server.api("mutation ($id: ID!) { revokeToken(id: $id) }", { id });
    await expect(page.getByRole("alert")).toContainText("revoked");
  });
});

test.describe(() => {
  test.use({ expectedErrors: /ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket/ });

  test("an outage is shown, keeps what was typed, and heals by itself", async ({ page, server, visit }) => {
    await threeLevels(server);
    await visit("/agents/wren");
    await expect(page.getByRole("img", { name: "live" })).toBeVisible();
    await field(page, "Description").fill("Typed before the outage");
    await server.stop();
    await expect(page.getByText("Reconnecting to the server")).toBeVisible();
    await button(page, "Save").click();
    await expect(page.getByRole("alert")).toContainText("The server cannot be reached.");

    await server.start();
    await expect(page.getByText("Reconnecting to the server")).toBeHidden();
    await button(page, "Save").click();
    await expect(page.getByText("Saved")).toBeVisible();
    expect(await server.api(`{ agentGroup(slug: "wren") { description } }`)).toEqual({
      agentGroup: { description: "Typed before the outage" },
    });
  });
});
