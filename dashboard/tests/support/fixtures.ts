import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page, type Route } from "@playwright/test";
import { ADMIN_TOKEN, Server } from "./server";

interface Fixtures {
  server: Server;
  /** Opens a page through a sign-in link. */
  visit: (path: string, token?: string) => Promise<void>;
  /** The console errors that a test causes on purpose. Any other fails it. */
  expectedErrors: RegExp | undefined;
  /** The PostgreSQL server to use in place of SQLite. */
  postgresUrl: string | undefined;
  /** Further variables for the server. */
  serverEnvironment: Record<string, string>;
}

export const test = base.extend<Fixtures>({
  expectedErrors: [undefined, { option: true }],

  postgresUrl: [undefined, { option: true }],
  serverEnvironment: [{}, { option: true }],
  server: async ({ postgresUrl, serverEnvironment }, use) => {
    const server = new Server(postgresUrl, serverEnvironment);
    await server.start();
    await use(server);
    await server.remove();
  },

  page: async ({ page, server, serverEnvironment, expectedErrors }, use) => {
    const faults: string[] = [];
    const hosts = [server.url, serverEnvironment.PATCHBAY_OIDC_ISSUER].map((url) => url && new URL(url).host);
    const checkOrigin = (url: string) => hosts.includes(new URL(url).host) || faults.push(`request to ${url}`);
    page.on("console", (message) => {
      if (message.type() === "error" && !expectedErrors?.test(message.text())) faults.push(message.text());
    });
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
    page.on("request", (request) => checkOrigin(request.url()));
    page.on("websocket", (socket) => checkOrigin(socket.url()));
    await use(page);
    expect(faults).toEqual([]);
  },

  visit: async ({ page, server }, use) => {
    await use(async (path, token = ADMIN_TOKEN) => {
      await page.goto(`${server.url}${path}#token=${token}`);
      await page.getByRole("heading", { level: 1 }).waitFor();
    });
  },
});

export async function expectLoaded(page: Page) {
  await expect(page.getByRole("heading", { level: 1 })).toBeAttached();
  await expect(page.getByRole("progressbar")).toHaveCount(0);
}

export async function expectAccessible(page: Page) {
  await expectLoaded(page);
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  expect(
    violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
  ).toEqual([]);
}

export { expect };

/** Opens `path` without loading the page again. */
export const navigate = (page: Page, path: string) => page.evaluate((path) => history.pushState(null, "", path), path);

/** Passes the next request of the operation `name` to `handle`. */
export async function interceptOperation(page: Page, name: string, handle: (route: Route) => Promise<unknown>) {
  let isHandled = false;
  await page.route("**/graphql", (route) => {
    if (isHandled || route.request().postDataJSON().operationName !== name) return route.fallback();
    isHandled = true;
    return handle(route);
  });
}
