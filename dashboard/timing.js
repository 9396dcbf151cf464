// Times the dashboard's pages and the main commands, on a server that it starts in a directory of `patchbay bench --keep`.
// Usage: PATCHBAY_BIN=../target/release/patchbay npm run timing -- DIR/bench

import { chromium } from "@playwright/test";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

const ROUNDS = 5;
const [directory] = process.argv.slice(2);
if (!directory || !process.env.PATCHBAY_BIN) throw new Error("Set PATCHBAY_BIN, and name a data directory.");
const binary = resolve(process.env.PATCHBAY_BIN);
const token = randomUUID();

/** @param {import("node:stream").Readable} log */
async function address(log) {
  for await (const line of createInterface(log)) {
    const url = /serving url="(.*?)"/.exec(line)?.[1];
    if (url) return url;
    console.error(line);
  }
  throw new Error("The server did not start.");
}

/** @param {() => number | Promise<number | null>} measure */
async function median(measure) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const time = await measure();
    if (time === null) return "";
    times.push(time);
  }
  return `${times.sort((a, b) => a - b)[ROUNDS >> 1]?.toFixed(0)} ms`;
}

/** From the start of the navigation until the page has its heading and nothing in it is loading. */
function loadedAt() {
  return document.querySelector("h1") && !document.querySelector("[role=progressbar]") && performance.now();
}

/** From a click on a sidebar link until the same, or null where there is no such link. @param {string} path */
async function clickTo(path) {
  const link = document.querySelector(`nav a[href="${path}"]`);
  if (!(link instanceof HTMLElement)) return null;
  const start = performance.now();
  link.click();
  do await new Promise(requestAnimationFrame);
  while (document.querySelector("[role=progressbar]"));
  return performance.now() - start;
}

/** @param {string} url @param {Record<string, string>} pages */
async function timePages(url, pages) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const page = await browser.newPage();
  /** @param {string} path */
  async function open(path) {
    await page.goto(url + path, { waitUntil: "commit" });
    const time = Number(await (await page.waitForFunction(loadedAt)).jsonValue());
    if (await page.getByRole("alert").count()) throw new Error(`${path} shows an error.`);
    return time;
  }
  await open(`/#token=${token}`);
  console.log("| Page | By its address | From the sidebar |\n|---|---|---|");
  for (const [name, path] of Object.entries(pages)) {
    const byAddress = await median(() => open(path));
    const byClick = await median(() => open("/settings").then(() => page.evaluate(clickTo, path)));
    console.log(`| ${name} | ${byAddress} | ${byClick} |`);
  }
  await browser.close();
}

/** @param {string} url @param {string} line */
function command(url, line) {
  const env = { PATCHBAY_URL: url, PATCHBAY_TOKEN: token };
  const { status, stdout, stderr } = spawnSync(binary, line.split(" "), { env, encoding: "utf8", maxBuffer: 1 << 30 });
  // 6 is a command's "no".
  if (status !== 0 && status !== 6) throw new Error(`patchbay ${line}: ${stderr}`);
  return stdout;
}

/** @param {string} url @param {string[]} lines */
async function timeCommands(url, lines) {
  console.log("\n| Command | Done |\n|---|---|");
  for (const line of lines) {
    const time = await median(() => {
      const start = performance.now();
      command(url, line);
      return performance.now() - start;
    });
    console.log(`| \`${line}\` | ${time} |`);
  }
}

const server = spawn(binary, ["serve", "--listen", "127.0.0.1:0", "--data-dir", resolve(directory)], {
  env: { PATCHBAY_ADMIN_TOKEN: token, PATCHBAY_DATABASE_URL: process.env.PATCHBAY_DATABASE_URL },
  stdio: ["ignore", "ignore", "pipe"],
});
const stopped = once(server, "exit");
try {
  const url = await address(server.stderr);
  server.stderr.resume();
  const { id, chat, decisions } = JSON.parse(command(url, "tail --no-follow --last 1 --json"));
  const { agent, sessionId } = decisions[0];
  await timePages(url, {
    Map: "/",
    "Why?, for a past message": `/why/${id}`,
    "Needs attention": "/attention",
    Inbox: "/inbox",
    "One conversation": `/inbox?chat=${encodeURIComponent(chat)}`,
    Reports: "/reports",
    Policies: "/policies",
    Sessions: "/sessions",
    "One session": `/sessions/${sessionId}`,
    Activity: "/activity",
    "Audit log": "/activity/audit",
    Agents: "/agents",
    "One agent": `/agents/${agent}`,
    Chats: "/chats",
    "One chat": `/chats/overview?chat=${encodeURIComponent(chat)}`,
    Wirings: "/wirings",
    People: "/people",
    Console: "/console",
  });
  await timeCommands(url, [
    ..."agents chats wirings sessions failures doctor export".split(" "),
    "chat list --unrouted",
    `session show ${sessionId}`,
    `explain ${chat} hello --sender 1`,
    `explain ${id}`,
    `wiring edit ${chat} ${agent} --enabled`,
    "tail --no-follow",
    `tail --no-follow --agent ${agent}`,
  ]);
} finally {
  server.kill();
  await stopped;
}
