import { button, dialog, field, region } from "./support/controls";
import { expect, interceptOperation, navigate, test } from "./support/fixtures";
import type { Server } from "./support/server";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

const getFamilyWiring = async (server: Server) =>
  (
    await server.api(
      `{ wirings(filter: {chat: "tg:-2001"}) { nodes { id priority triggerRules { pattern excludeSenders } } } }`,
    )
  ).wirings.nodes[0];

test("a double click or a field that is changed back overwrites nothing", async ({ page, server, visit }) => {
  const { id } = await getFamilyWiring(server);
  const update = (input: object) =>
    server.api("mutation ($id: ID!, $input: UpdateWiringInput!) { updateWiring(id: $id, input: $input) { id } }", {
      id,
      input,
    });
  await update({ triggerRules: { pattern: "first" } });
  await visit(`/wirings?wiring=${id}`);
  await field(page, "Pattern").fill("mine");
  await field(page, "Priority").fill("7");
  await field(page, "Priority").fill("0");
  await update({ priority: 3, triggerRules: { pattern: "theirs" } });
  await button(page, "Save").dblclick({ delay: 100 });
  await expect(page.getByRole("alert")).toContainText("Trigger rules › Pattern is now: theirs");
  expect((await getFamilyWiring(server)).triggerRules.pattern).toBe("theirs");
  await button(page, "Save mine").click();
  await expect.poll(() => getFamilyWiring(server)).toMatchObject({ priority: 3, triggerRules: { pattern: "mine" } });

  await navigate(page, "/console");
  await field(page, "Examples").selectOption("Route a message");
  await button(page, "Run").dblclick({ delay: 200 });
  await expect(region(page, "Result")).toContainText("DROPPED");
  expect((await server.api("{ messages { totalCount } }")).messages.totalCount).toBe(1);
});

test("typed text survives Back, Esc, a reload and a slow save", async ({ page, server, visit }) => {
  await visit("/agents/wren/instructions");
  await field(page, "Instructions").fill("Be kind.");
  await page.getByRole("link", { name: "global instructions" }).click();
  await page.goBack();
  await page.reload();
  await expect(field(page, "Instructions")).toHaveValue("Be kind.");

  const release = Promise.withResolvers();
  await interceptOperation(page, "UpdateAgent", (route) => release.promise.then(() => route.fallback()));
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeDisabled();
  await field(page, "Instructions").fill("Be kind. And quick.");
  release.resolve(undefined);
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  await expect(field(page, "Instructions")).toHaveValue("Be kind. And quick.");
  await button(page, "Save").click();
  await expect
    .poll(() => server.api(`{ agentGroup(slug: "wren") { instructions } }`))
    .toEqual({ agentGroup: { instructions: "Be kind. And quick." } });

  await navigate(page, "/schedules");
  await button(page, "New schedule").click();
  await field(page, "What the agent is told").fill("Plan the week.");
  await page.keyboard.press("Escape");
  await button(page, "New schedule").click();
  await expect(field(page, "What the agent is told")).toHaveValue("Plan the week.");
  await button(page, "Cancel").click();

  await navigate(page, "/people");
  await button(page, "Ada").click();
  await page.getByRole("switch").click();
  await expect
    .poll(() => server.api(`{ person(identity: "tg:1") { blocked } }`))
    .toEqual({ person: { blocked: true } });
});

test("what a page shows is accepted as input", async ({ page, server, visit }) => {
  await visit("/why?chat=slack:C-SHOP&mention=true");
  await expect(page.getByText("It would wait until the sender is approved.")).toBeVisible();
  await field(page, "Sender").fill("slack:U1");
  await expect(page.getByText("It would wake builder.")).toBeVisible();

  await navigate(page, "/chats?q=telegram:-2001");
  await expect(page.getByRole("row")).toContainText(["Chat", "Family"]);

  await navigate(page, "/settings");
  await field(page, "Time zone").fill("europe/oslo");
  await page.keyboard.press("Enter");
  await expect.poll(() => server.api("{ settings { timeZone } }")).toEqual({ settings: { timeZone: "Europe/Oslo" } });

  await navigate(page, `/wirings?wiring=${(await getFamilyWiring(server)).id}`);
  await field(page, "Priority").fill("1.5");
  await page.getByText("Senders", { exact: true }).click();
  await field(page, "Never these senders").fill("tg:8 tg:9");
  await button(page, "Save").click();
  await expect(dialog(page, "Wiring")).toContainText("Enter a whole number.");
  await field(page, "Priority").fill("2");
  await button(page, "Save").click();
  await expect
    .poll(() => getFamilyWiring(server))
    .toMatchObject({ priority: 2, triggerRules: { excludeSenders: ["tg:8", "tg:9"] } });

  await page.keyboard.press("Control+k");
  await page.keyboard.type("wren");
  await expect(page.getByRole("option", { name: "Wren" })).toBeVisible();
  await field(page, "A page, an agent or a chat").fill("builder");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Builder");
});

test("a list sorts, returns to its page on Back, and leaves a page that has become empty", async ({
  page,
  server,
  visit,
}) => {
  const inputs = Array.from({ length: 48 }, (_, index) => ({ slug: `agent-${index}` }));
  await server.api("mutation ($inputs: [CreateAgentGroupInput!]!) { upsertAgentGroups(inputs: $inputs) { id } }", {
    inputs,
  });
  await visit("/agents");
  await button(page, "Next page").click();
  await page.getByRole("link", { name: "Wren" }).click();
  await page.goBack();
  await expect(page.getByText("51–51 of 51")).toBeVisible();
  await server.api(`mutation { deleteAgentGroup(slug: "wren", cascade: true) }`);
  await expect(page.getByRole("row")).toHaveCount(51);
  await button(page, "Agent").dblclick();
  await expect(page.getByRole("row").nth(1)).toContainText("Support");
});
