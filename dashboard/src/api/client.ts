import { createClient as createSocket } from "graphql-ws";
import { Client, fetchExchange, mapExchange, subscriptionExchange, type CombinedError } from "urql";
import { clearSession, credentials, formatAuthorization } from "./credentials";
import { createStore } from "./store";

export const connection = createStore<"connecting" | "live" | "reconnecting">("connecting");

/** Counts the moments at which what is on screen may have gone stale. Every query runs again at each. */
export const staleness = createStore(0);
export const refresh = () => staleness.set(staleness.get() + 1);

const RETRY_MS = { first: 400, longest: 5000 };

/** The interval between pings, and the timeout of each. */
const HEARTBEAT_MS = 5000;

/** A client for one session: queries and mutations over HTTP, subscriptions over one WebSocket. */
export function connect(csrfToken: string) {
  const authorization = formatAuthorization(csrfToken);
  const isCurrent = () => credentials.get().csrfToken === csrfToken;
  let requests = new AbortController();
  let pongTimer: ReturnType<typeof setTimeout> | undefined;
  const socket = createSocket({
    keepAlive: HEARTBEAT_MS,
    connectionAckWaitTimeout: HEARTBEAT_MS,
    url: `${location.origin.replace(/^http/, "ws")}/graphql`,
    connectionParams: { authorization },
    lazyCloseTimeout: RETRY_MS.longest,
    retryAttempts: Infinity,
    shouldRetry: () => isCurrent(),
    retryWait: (retries) =>
      new Promise((resolve) => setTimeout(resolve, Math.min(RETRY_MS.first * 2 ** retries, RETRY_MS.longest))),
    on: {
      ping(isReceived) {
        if (isReceived) return;
        // A server that hangs keeps its connections open, so neither the socket nor a request would ever fail.
        pongTimer = setTimeout(() => {
          requests.abort(new Error("heartbeat timeout"));
          requests = new AbortController();
          socket.terminate();
        }, HEARTBEAT_MS);
      },
      pong: (isReceived) => isReceived && clearTimeout(pongTimer),
      connected(_socket, _payload, wasRetry) {
        connection.set("live");
        if (wasRetry) refresh();
      },
      closed() {
        clearTimeout(pongTimer);
        if (!isCurrent()) return;
        // The end of the session closes the socket too, and only a request tells that from an outage.
        refresh();
        connection.set("reconnecting");
      },
    },
  });

  return new Client({
    url: "/graphql",
    preferGetMethod: false,
    fetchOptions: { headers: { authorization } },
    fetch: (url, options) =>
      fetch(url, {
        ...options,
        signal: AbortSignal.any([requests.signal, ...(options?.signal ? [options.signal] : [])]),
      }),
    exchanges: [
      mapExchange({
        onResult({ error, operation }) {
          if (error?.response?.status === 401 && isCurrent()) {
            clearSession("Your session has ended. It has expired, or its token was revoked.");
          } else if (operation.kind === "mutation") refresh();
        },
      }),
      subscriptionExchange({
        forwardSubscription: ({ query = "", variables }) => ({
          subscribe: (sink) => ({ unsubscribe: socket.subscribe({ query, variables }, sink) }),
        }),
      }),
      fetchExchange,
    ],
  });
}

export interface ApiError {
  message: string;
  code?: string;
  /** The input field at fault, without the path that leads to it. */
  field?: string;
}

export function toApiError(error: CombinedError): ApiError {
  const [first] = error.graphQLErrors;
  if (!first) {
    const status: number | undefined = error.response?.status;
    const message = status ? `The server responded with HTTP ${status}.` : "The server cannot be reached.";
    return { message, code: "NO_RESPONSE" };
  }
  const { code, field } = first.extensions as Partial<ApiError>;
  return {
    message: first.message.replace(/^./, (letter) => letter.toUpperCase()),
    code,
    field: field?.split(".").at(-1),
  };
}
