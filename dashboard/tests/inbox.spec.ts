import { text } from "node:stream/consumers";
import { button, field, region } from "./support/controls";
import { expect, navigate, test } from "./support/fixtures";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test(
  "an operator stops a turn, takes over, replies with a file and hands back",
  { tag: "@postgres" },
  async ({ page, server, visit }) => {
    const ask = (threadId: string, text: string) =>
      server.route({ chat: "discord:help", sender: threadId, threadId, text });
    const { decisions } = await ask("first", "Where is my order?");
    await server.answer("support", { text: "It left on Monday." });
    await ask("second", "Can I pay later?");
    await server.api(`mutation { claimTurns(agent: "support") { id } }`);

    await visit("/inbox?chat=discord:help");
    const entries = region(page, "Conversation").getByRole("listitem");
    await expect(entries).toContainText([
      "Where is my order?",
      /Waiting to be sent.*It left on Monday/,
      "Can I pay later?",
    ]);
    const claim = async () =>
      (await server.api(`mutation { claimOutbound(channelType: "discord") { id } }`)).claimOutbound[0].id;
    await server.api(`mutation { ackOutbound(id: ${await claim()}) { id } }`);
    await button(page, "Stop").click();
    await button(page.getByRole("dialog"), "Stop").click();
    await expect(page.getByText("Support is working")).toBeHidden();
    await button(page, "Take over").click();
    await button(page.getByRole("dialog"), "Take over").click();

    await field(page, "Thread").selectOption("first");
    await expect(entries).toHaveCount(2);
    await button(entries.first(), "Reply").click();
    await field(page, "Your reply").fill("Here is the receipt.");
    await navigate(page, "/agents");
    await page.goBack();
    await page
      .locator("input[type=file]")
      .setInputFiles({ name: "receipt.txt", mimeType: "text/plain", buffer: Buffer.from("paid") });
    await expect(button(page, "Remove receipt.txt")).toBeVisible();
    await button(page, "Send").click();
    const download = page.waitForEvent("download");
    await button(page, "receipt.txt").click();
    expect(await text(await (await download).createReadStream())).toBe("paid");

    await server.api(
      `mutation { failOutbound(id: ${await claim()}, input: {error: "No access", permanent: true}) { id } }`,
    );
    const operatorReply = entries.filter({ hasText: "Here is the receipt." });
    await expect(operatorReply).toContainText(/thread first.*Failed.*No access/);
    await button(page, "Hand back").click();
    await expect(button(page, "Take over")).toBeVisible();

    await navigate(page, `/sessions/${decisions[0].sessionId}`);
    await expect(operatorReply).toContainText(/to discord:help.*Failed.*No access/);
  },
);

test("a long conversation shows each entry once, in order", async ({ page, server, visit }) => {
  const route = (start: number, length: number) =>
    server.api("mutation ($inputs: [MessageInput!]!) { routeMessages(inputs: $inputs) { outcome } }", {
      inputs: Array.from({ length }, (_, index) => ({
        chat: "discord:help",
        sender: "9",
        text: `Entry ${start + index}`,
      })),
    });
  await route(0, 30);
  await server.api(`mutation { sendOperatorReply(input: {chat: "discord:help", text: "Entry 30"}) { id } }`);
  await route(31, 55);
  await visit("/inbox?chat=discord:help");
  await button(page, "Show earlier messages").click();
  await expect(page.locator(".bubble")).toHaveText(Array.from({ length: 86 }, (_, index) => `Entry ${index}`));
});

test("a test chat gets an agent's reply without a platform", { tag: "@postgres" }, async ({ page, server, visit }) => {
  await visit("/agents/wren/test");
  await button(page, "Start a test chat").click();
  await field(page, "Your message").fill("Hello?");
  await button(page, "Send").click();
  await expect(region(page, "Conversation")).toContainText("patchbay run --agent wren");
  await server.answer("wren", { text: "Hello there." });
  await expect(region(page, "Conversation").getByRole("listitem")).toContainText(["Hello?", /Sent.*Hello there/]);
  expect((await server.api("{ sessions { nodes { heardStranger } } }")).sessions.nodes).toEqual([
    { heardStranger: true },
  ]);
});
