import { button, field, region } from "./support/controls";
import { expect, navigate, test } from "./support/fixtures";
import { threeLevels } from "./support/topology";

test("a tool is approved, and its turn's cost counts in the report and the budget", async ({ page, server, visit }) => {
  await threeLevels(server);
  await server.route({ chat: "tg:-2001", sender: "1", text: "Clean up", isMention: true });
  const [{ id }] = (await server.api(`mutation { claimTurns(agent: "wren", leaseSeconds: 600) { id } }`)).claimTurns;
  await server.api(
    `mutation { requestToolApproval(turnId: ${id}, key: "a", title: "Run a command", detail: "rm old.txt") { id } }`,
  );
  await visit("/attention");
  await expect(region(page, "Tool approvals")).toContainText(/In Family.*Run a command.*rm old.txt/);
  await button(page, "Approve").click();
  await expect(page.getByText("All clear")).toBeVisible();
  expect((await server.api("{ toolApprovals { nodes { status } } }")).toolApprovals.nodes).toEqual([
    { status: "APPROVED" },
  ]);

  await navigate(page, "/settings");
  await button(page, "Set a budget").click();
  await field(page, "Agent").fill("Wren");
  await field(page, "Cost in US dollars").fill("2.5");
  await server.api(`mutation { recordUsage(turnId: ${id}, costUsd: 0.25) { id } }`);
  await button(page, "Set budget").click();
  await expect(region(page, "Budgets")).toContainText("$0.25 of $2.50 per month");

  await navigate(page, "/reports/cost?by=AGENT");
  await expect(page.getByRole("row", { name: "wren $0.25" })).toBeVisible();
});
