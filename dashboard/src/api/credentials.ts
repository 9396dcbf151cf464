import { createStore } from "./store";

const STORAGE_KEY = "patchbay.csrf";

interface Credentials {
  /** The part of the session's secret that scripts can read. It is useless without the HttpOnly cookie. */
  csrfToken: string | null;
  isSigningIn?: boolean;
  /** Why a sign-in failed, or a session ended. */
  error?: string;
}

export const credentials = createStore<Credentials>({ csrfToken: localStorage.getItem(STORAGE_KEY) });

export const formatAuthorization = (csrfToken: string | null) => `Session ${csrfToken}`;

/** Calls an endpoint under `/auth`, and throws an `Error` with a message for the user if that fails. */
async function callAuth(path: string, options?: RequestInit) {
  const response = await fetch(`/auth/${path}`, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok) return body;
  const message = body?.errors?.[0]?.message ?? `The server responded with HTTP ${response.status}.`;
  throw new Error(
    message.replace(/^./, (letter: string) => letter.toUpperCase()),
    { cause: response.status },
  );
}

export function clearSession(error?: string) {
  localStorage.removeItem(STORAGE_KEY);
  credentials.set({ csrfToken: null, error });
}

async function startSession(create: () => Promise<{ csrfToken: string }>) {
  credentials.set({ csrfToken: null, isSigningIn: true });
  try {
    const { csrfToken } = await create();
    localStorage.setItem(STORAGE_KEY, csrfToken);
    credentials.set({ csrfToken });
  } catch (error) {
    clearSession((error as Error).message);
  }
}

const TOKEN_ERRORS = new Map<unknown, string>([
  [401, "The server does not know this token. It may have been revoked, or have expired."],
  [403, "This token is for an agent or a channel. The dashboard needs an admin or a viewer token."],
]);

/** Exchanges `token` for a session. The browser does not keep the token. */
export const signIn = (token: string) =>
  startSession(async () => {
    // No request could carry it in a header. A link that was cut off often ends in an ellipsis.
    if (!/^[!-~]+$/.test(token)) throw new Error("This token has characters that no token has. Was the link cut off?");
    return callAuth("session", { method: "POST", headers: { authorization: `Bearer ${token}` } }).catch(
      (error: Error) => {
        throw new Error(TOKEN_ERRORS.get(error.cause) ?? error.message);
      },
    );
  });

/** If the server cannot be reached, the session lasts until it expires, but this browser can no longer use it. */
export async function signOut() {
  const headers = { authorization: formatAuthorization(credentials.get().csrfToken) };
  clearSession();
  await callAuth("session", { method: "DELETE", headers, keepalive: true }).catch(() => undefined);
}

export const loadSignInMethods = (): Promise<{ oidc: boolean }> => callAuth("methods");

const RETURN_PATH_KEY = "patchbay.return-path";

export async function startSingleSignOn() {
  try {
    const { url } = await callAuth("oidc/start", { method: "POST" });
    sessionStorage.setItem(RETURN_PATH_KEY, location.pathname + location.search);
    location.assign(url);
  } catch (error) {
    clearSession((error as Error).message);
  }
}

/** Handles the provider's redirect to `/sign-in`. */
function finishSingleSignOn() {
  const { code, state, error } = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(null, "", location.origin + (sessionStorage.getItem(RETURN_PATH_KEY) ?? "/"));
  sessionStorage.removeItem(RETURN_PATH_KEY);
  // Any site can link here, so a failure does not end a session that exists.
  if (credentials.get().csrfToken) return;
  if (error) return clearSession(`The identity provider rejected the sign-in: ${/^\w+/.exec(error)?.[0]}.`);
  const options = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ code, state }),
  };
  if (code && state) startSession(() => callAuth("oidc/finish", options));
}

/** Removes the token from a sign-in link, so that neither the history nor a copied URL holds it. */
function followSignInLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn(token);
}

// An earlier release kept the token itself here.
localStorage.removeItem("patchbay.token");
if (location.pathname === "/sign-in") finishSingleSignOn();
followSignInLink();
addEventListener("hashchange", followSignInLink);
addEventListener("storage", (event) => {
  if (event.key === STORAGE_KEY) credentials.set({ csrfToken: event.newValue });
});
