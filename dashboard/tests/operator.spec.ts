import { button, field, region } from "./support/controls";
import { expect, expectAccessible, test } from "./support/fixtures";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test("an operator finds why a message that woke its agent has no answer, and mends it", async ({
  page,
  server,
  visit,
}) => {
  const ask = () => server.route({ chat: "slack:C-SHOP", sender: "U1", text: "Is it out?", isMention: true });
  const { messageId, decisions } = await ask();
  await visit(`/why/${messageId}`);
  const answers = region(page, "Answers");
  await expect(answers).toContainText("No worker has claimed it");

  await server.api(`mutation { raiseTaint(sessionId: ${decisions[0].sessionId}, level: RESTRICTED) { id } }`);
  await server.answer("builder", { text: "Since Monday." });
  await expect(answers).toContainText(/Stuck.*until the session is reset.*Since Monday/);
  await expectAccessible(page);
  await answers.getByRole("link", { name: "Open session" }).click();
  await button(page, "Reset").click();
  await button(page.getByRole("dialog"), "Reset").click();
  await expect(page.getByText("Closed", { exact: true })).toBeVisible();

  await visit(`/why/${(await ask()).messageId}`);
  const { id } = await server.answer("builder", { text: "I will look." });
  await expect(answers).toContainText("in the outbox");
  await server.api(`mutation { claimOutbound(channelType: "slack") { id } ackOutbound(id: ${id}) { id } }`);
  await expect(answers).toContainText("Answered");
});

test("someone who is not listed can have their messages erased", async ({ page, server, visit }) => {
  await server.route({ chat: "discord:help", sender: "9", text: "My address is…" });
  await server.route({ chat: "discord:help", sender: "10", text: "Hello" });
  await visit("/people");
  await button(page, "Erase messages").click();
  await field(page, "Identity").fill("discord:99");
  await button(page, "Continue").click();
  await expect(page.getByRole("alert")).toContainText("No message of discord:99 is stored");
  await field(page, "Identity").fill("discord:9");
  await button(page, "Continue").click();
  await expect(page.getByRole("alert")).toContainText("permanently erases 1 message of discord:9");
  await button(page, "Erase").click();
  await expect(page.getByText("Erased 1 message")).toBeVisible();
  const { messages } = await server.api("{ messages { nodes { text } } }");
  expect(messages.nodes).toEqual([{ text: "Hello" }, { text: null }]);
});
