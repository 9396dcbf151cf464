import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";
import { button, field } from "./support/controls";
import { test as base, expect } from "./support/fixtures";

const CLIENT = { client_id: "patchbay", client_secret: "a secret+with:reserved/characters" };
const GROUPS: Record<string, string[]> = { ada: ["staff", "operations"], bo: ["staff"], cy: ["guests"] };

const getUrl = (listener: Server) => `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;

const test = base.extend<{ listener: Server }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  listener: async ({}, use) => {
    const listener = createServer().listen(0, "127.0.0.1");
    await once(listener, "listening");
    await use(listener);
    listener.close().closeAllConnections();
  },
  serverEnvironment: ({ listener }, use) =>
    use({
      PATCHBAY_OIDC_ISSUER: getUrl(listener),
      PATCHBAY_OIDC_CLIENT_ID: CLIENT.client_id,
      PATCHBAY_OIDC_CLIENT_SECRET: CLIENT.client_secret,
      PATCHBAY_OIDC_ADMIN_GROUPS: "operations",
      PATCHBAY_OIDC_VIEWER_GROUPS: "staff, auditors",
    }),
});

/** Serves a real provider on `listener`. It signs in the user that `getUser` returns, without a form. */
function serveProvider(listener: Server, redirectUri: string, getUser: () => string) {
  const provider = new Provider(getUrl(listener), {
    clients: [{ ...CLIENT, redirect_uris: [redirectUri] }],
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.org`, email_verified: true, groups: GROUPS[sub] }),
    }),
  });
  const handleRequest = provider.callback();
  listener.on("request", async (request, response) => {
    if (!request.url?.startsWith("/interaction/")) return handleRequest(request, response);
    const accountId = getUser();
    const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
    grant.addOIDCScope("openid profile email groups");
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
}

test.use({ expectedErrors: /status of 403/ });

test(
  "a user's groups decide the role, and the audit log names the user",
  { tag: "@postgres" },
  async ({ page, server, listener }) => {
    let user = "";
    serveProvider(listener, `${server.url}/sign-in`, () => user);
    async function signInAs(name: string) {
      user = name;
      await page.context().clearCookies();
      await button(page, "Sign in with your organization").click();
    }

    await page.goto(`${server.url}/settings`);
    await signInAs("cy");
    await expect(page.getByRole("alert")).toContainText("y@example.org is in no group that has access");

    await signInAs("bo");
    await expect(page.getByText("Read-only")).toBeVisible();
    const signedOut = page.waitForResponse("**/auth/session");
    await button(page, "Sign out").click();
    await signedOut;

    // A response to another browser's sign-in is rejected before its code is redeemed.
    await page.evaluate(() => fetch("/auth/oidc/start", { method: "POST" }));
    await page.goto(`${server.url}/sign-in?code=any&state=foreign`);
    await expect(page.getByRole("alert")).toContainText("not the last one that this browser started");

    await page.goto(`${server.url}/settings`);
    await signInAs("ada");
    await field(page, "Global instructions").fill("Be kind.");
    await button(page, "Save").click();
    await expect
      .poll(async () => (await server.api("{ auditLog(first: 1) { nodes { actor } } }")).auditLog.nodes)
      .toEqual([{ actor: "user:ada@example.org" }]);
  },
);
