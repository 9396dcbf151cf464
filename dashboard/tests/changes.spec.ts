import { button, dialog, field, pick, region } from "./support/controls";
import { expect, expectAccessible, navigate, test } from "./support/fixtures";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test(
  "a change is replayed before it is saved, and is undone or reverted",
  { tag: "@postgres" },
  async ({ page, server, visit }) => {
    await server.route({ chat: "tg:-2001", sender: "1", text: "Dinner?", isMention: true });
    const getWiring = async () =>
      (await server.api(`{ wirings(filter: {chat: "tg:-2001"}) { nodes { id enabled agentGroup { slug } } } }`)).wirings
        .nodes[0];
    const original = await getWiring();
    await visit(`/wirings?wiring=${original.id}`);
    await page.getByRole("switch", { name: "Enabled" }).click();
    await expect(region(page, "Replay")).toContainText(/1 would no longer be answered.*Dinner\?.*wakes wren → dropped/);
    await button(page, "Save").click();
    await button(page, "Undo").click();
    await expect(region(page, "Replay")).toContainText("1 would now be answered");
    await expectAccessible(page);
    await button(page, "Revert").click();
    await expect.poll(getWiring).toEqual(original);

    await navigate(page, `/wirings?wiring=${original.id}`);
    await button(page, "Move").click();
    const move = dialog(page, "Move to another agent");
    await pick(move, "New agent", "Support");
    await expect(move).toContainText(/Agent shared with\s*discord:help.*1 would go to another agent/);
    await button(move, "Move").click();
    await expect.poll(getWiring).toMatchObject({ agentGroup: { slug: "support" } });

    await navigate(page, "/activity/audit?chat=tg:-2001");
    await button(page, "Revert").first().click();
    await button(page.getByRole("dialog"), "Revert").click();
    await expect.poll(getWiring).toEqual(original);
  },
);

test("a policy is created, drawn on the map, and rejects a move", async ({ page, visit }) => {
  await visit("/policies");
  await button(page, "New policy").click();
  await field(page, "Name").fill("Customers");
  await field(region(page, "Side A"), "Platform").fill("discord");
  await field(region(page, "Side B"), "Chats").fill("telegram:-2001");
  await button(page, "Create policy").click();
  await expect(page.getByRole("row", { name: /Customers.*Satisfied/ })).toBeVisible();

  await navigate(page, "/");
  await expect(page.getByRole("list", { name: "Policy Customers" }).getByRole("listitem")).toHaveText([
    "#help: A",
    "Family: B",
  ]);
  await button(page, /^Family to Wren/).click();
  await button(page, "Move").click();
  const move = dialog(page, "Move to another agent");
  await pick(move, "New agent", "Support");
  await expect(move).toContainText("Customers");
  await expect(button(move, "Move")).toBeDisabled();
});
