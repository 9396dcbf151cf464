import { button, dialog, field } from "./support/controls";
import { expect, interceptOperation, navigate, test } from "./support/fixtures";
import { threeLevels } from "./support/topology";

test.beforeEach(({ server }) => threeLevels(server));

test("saving over a conflict keeps the other admin's part of a nested field", async ({ page, server, visit }) => {
  await visit("/agents/wren");
  await field(page, "Ceiling").selectOption("INTERNAL");
  await page.getByText("Tools", { exact: true }).click();
  await field(page, "Profile").fill("minimal");
  await page.getByText("Reset policy", { exact: true }).click();
  await field(page, "After idle minutes").fill("30");
  await server.api(`mutation { updateAgentGroup(slug: "wren", input: {tools: {deny: ["shell"]}}) { id } }`);
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Tools › Deny is now: shell");
  await expect(field(page, "Profile")).toHaveValue("minimal");
  await button(page, "Save mine").click();
  await expect(page.getByText("Saved")).toBeVisible();
  const query = `{ agentGroup(slug: "wren") { classificationCeiling tools { profile deny } resetPolicy { idleMinutes } } }`;
  expect((await server.api(query)).agentGroup).toEqual({
    classificationCeiling: "INTERNAL",
    tools: { profile: "minimal", deny: ["shell"] },
    resetPolicy: { idleMinutes: 30 },
  });
});

test.describe(() => {
  test.use({ expectedErrors: /ERR_FAILED/ });

  test("an operator's reply that is sent again after a lost response reaches its session and address once", async ({
    page,
    server,
    visit,
  }) => {
    await server.create("RoutingRule", { agent: "support", sessionMode: "PER_PERSON", senderPolicy: "PUBLIC" });
    await server.create("MessagingGroup", { chat: "irc:old" });
    await server.api(`mutation { addChatAlias(chat: "irc:old", alias: "irc:new") { id } }`);
    for (const sender of ["first", "second"])
      await server.route({ chat: "irc:new", sender, text: "hi", isMention: true });
    const sessions = `{ sessions(filter: {mode: PER_PERSON}) { nodes { id lastSeq } } }`;
    await visit(`/sessions/${(await server.api(sessions)).sessions.nodes[1].id}`);
    await field(page, "Your reply").fill("On it.");
    // The server applies the first request, and its response is lost.
    await interceptOperation(page, "Reply", (route) => route.fetch().then(() => route.abort()));
    await button(page, "Send").click();
    await expect(page.getByRole("alert")).toContainText("may or may not have been applied");
    await button(page, "Send").click();
    await expect(page.getByText("Queued for sending")).toBeVisible();
    expect((await server.api(sessions)).sessions.nodes.map((session: { lastSeq: number }) => session.lastSeq)).toEqual([
      1, 2,
    ]);
    expect((await server.api(`{ outboundMessages { nodes { chat } } }`)).outboundMessages.nodes).toEqual([
      { chat: "irc:new" },
    ]);

    await navigate(page, "/chats?q=irc");
    await expect(page.getByRole("row", { name: "Support, by a rule" })).toBeVisible();
  });
});

test("a session name survives a look at another mode, and a wiring is deleted", async ({ page, server, visit }) => {
  await server.create("MessagingGroup", { chat: "irc:launch" });
  await server.create("Wiring", {
    agent: "wren",
    chat: "irc:launch",
    sessionMode: "AGENT_SHARED",
    sessionName: "team",
  });
  const wirings = `{ wirings(filter: {chat: "irc:launch"}) { nodes { id } } }`;
  await visit(`/wirings?wiring=${(await server.api(wirings)).wirings.nodes[0].id}`);
  const wiring = dialog(page, "Wiring");
  for (const mode of ["SHARED", "AGENT_SHARED"]) await field(wiring, "Sessions").selectOption(mode);
  await expect(field(wiring, "Session name")).toHaveValue("team");
  await button(page, "Delete wiring").click();
  await expect(page.getByText("will reach no agent")).toBeVisible();
  await button(page, "Delete").click();
  await expect.poll(async () => (await server.api(wirings)).wirings.nodes).toEqual([]);
});

test("a chat's terms are edited, and it is deleted with a preview", async ({ page, server, visit }) => {
  await visit("/chats/overview?chat=tg:-2001");
  await field(page, "Who may speak").selectOption("STRICT");
  await field(page, "Classification").selectOption("CONFIDENTIAL");
  await page.getByLabel("Listen-only").check();
  await button(page, "Save").click();
  const chat = async () =>
    (await server.api(`{ messagingGroup(chat: "tg:-2001") { senderPolicy classification listenOnly } }`))
      .messagingGroup;
  await expect.poll(chat).toEqual({ senderPolicy: "STRICT", classification: "CONFIDENTIAL", listenOnly: true });
  await button(page, "Delete chat").click();
  await expect(page.getByRole("dialog")).toContainText("With it go 1 wiring");
  await button(page, "Delete").click();
  await expect.poll(chat).toBeNull();
});

test("a stranger is denied, and their text goes", async ({ page, server, visit }) => {
  const stranger = { chat: "tg:-2001", sender: "999", text: "let me in", isMention: true };
  expect((await server.route(stranger)).outcome).toBe("HELD");
  await visit("/attention");
  await button(page, "Deny").click();
  await button(dialog(page, /^Deny/), "Cancel").click();
  expect(await server.api("{ approvals { totalCount } }")).toEqual({ approvals: { totalCount: 1 } });
  await button(page, "Deny").click();
  await button(dialog(page, /^Deny/), "Deny").click();
  await expect(page.getByText("All clear")).toBeVisible();
  expect((await server.api(`{ messages { nodes { text } } }`)).messages.nodes).toEqual([{ text: null }]);
  expect((await server.route(stranger)).outcome).toBe("DROPPED");
});
