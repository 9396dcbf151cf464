import { text } from "node:stream/consumers";
import { button, field, pick } from "./support/controls";
import { expect, test } from "./support/fixtures";
import { threeLevels, troubles } from "./support/topology";

test(
  "a report is grouped, filtered and exported, and opens its messages",
  { tag: "@postgres" },
  async ({ page, server, visit }) => {
    await threeLevels(server);
    await troubles(server);
    await server.route({ chat: "irc:a,b", account: "=cmd", sender: "1", text: "hi" });
    await visit("/reports");
    await expect(page.getByRole("figure")).toContainText(/Delivered\s*3\s*Held\s*1\s*Dropped\s*2/);

    await button(page, "Chat").click();
    const download = page.waitForEvent("download");
    await button(page, "Export CSV").click();
    const lines = (await text(await (await download).createReadStream())).trim().split("\r\n");
    expect(lines).toHaveLength(7);
    expect(lines).toEqual(expect.arrayContaining(["chat,account,outcome,messages", `"irc:a,b",'=cmd,DROPPED,1`]));

    await page.getByRole("link", { name: "Failures" }).click();
    await pick(page, "Agent filter", "Support");
    await expect(page.getByRole("row")).toContainText(["Failed turns", /discord:help\s*1\s*1/]);
    await page.getByRole("link", { name: "discord:help" }).click();
    await expect(page.getByRole("row")).toContainText(["Message", "My order is late."]);
    await expect(page.getByRole("row")).toHaveCount(2);
    await field(page, "From date").fill("2999-01-01");
    await expect(page.getByText("Nothing matches")).toBeVisible();
  },
);
