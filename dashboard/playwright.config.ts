import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((directory) => join(directory, "chromium"))
  .find((path) => existsSync(path));
if (!executablePath) throw new Error("The tests need chromium on the PATH.");

const postgresUrl = process.env.PATCHBAY_TEST_POSTGRES;

export default defineConfig<{ postgresUrl: string }>({
  testDir: "tests",
  fullyParallel: true,
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  forbidOnly: !!process.env.CI,
  reporter: "list",
  projects: [
    { name: "sqlite" },
    ...(postgresUrl ? [{ name: "postgres", grep: /@postgres/, use: { postgresUrl } }] : []),
  ],
  use: {
    viewport: { width: 1360, height: 860 },
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
    contextOptions: { reducedMotion: "reduce" },
    launchOptions: { executablePath, args: ["--disable-gpu", "--disable-quic"] },
  },
});
