import { createContext, use, useEffect, useEffectEvent, useRef, useState } from "react";
import { useClient, useQuery, type AnyVariables, type TypedDocumentNode } from "urql";
import { staleness, toApiError, type ApiError } from "./client";

export interface Loaded<Data> {
  data: Data | undefined;
  error: ApiError | undefined;
  /** Whether `data` is the result of earlier variables. */
  isStale?: boolean;
}

/** Inside it, queries run again only when their variables change. */
export const Frozen = createContext(false);

/** Runs a query and keeps it current. It is paused while `variables` is `null`. */
export function useData<Data, Variables extends AnyVariables>(
  query: TypedDocumentNode<Data, Variables>,
  variables: NoInfer<Variables> | null,
): Loaded<Data> {
  const pause = variables === null;
  const [result, run] = useQuery<Data>({ query: query as never, variables: variables ?? {}, pause });
  const { fetching } = result;

  // urql merges a repeated query into one that is in flight, whose response may predate the change.
  const generation = staleness.useValue();
  const [fetchedGeneration, setFetchedGeneration] = useState(generation);
  const isFrozen = use(Frozen);
  const refetch = useEffectEvent(() => {
    setFetchedGeneration(generation);
    if (!pause) run();
  });
  useEffect(() => {
    if (!fetching && !isFrozen && fetchedGeneration !== generation) queueMicrotask(refetch);
  }, [fetching, isFrozen, fetchedGeneration, generation]);

  // An outage leaves the last result on screen, and with it whatever is being typed.
  const error = pause ? undefined : result.error && toApiError(result.error);
  const isOutage = result.error?.networkError || error?.code === "UNAVAILABLE";
  const key = JSON.stringify(variables);
  const [previous, setPrevious] = useState({ data: result.data, key });
  const shown =
    !pause && (fetching || isOutage) ? previous : { data: pause ? undefined : (result.data ?? undefined), key };
  if (shown.data !== previous.data || shown.key !== previous.key) setPrevious(shown);

  return { data: shown.data, error, isStale: shown.key !== key };
}

/** A failure that is shown to the user. */
export class RequestError extends Error {
  constructor(readonly error: ApiError) {
    super(error.message);
  }
}

/** Returns a function that runs a mutation or a query once, and throws a `RequestError` if it fails. */
export function useRequest() {
  const client = useClient();
  return async <Data, Variables extends AnyVariables>(
    document: TypedDocumentNode<Data, Variables>,
    variables: NoInfer<Variables>,
  ) => {
    const isQuery = document.definitions.some((part) => "operation" in part && part.operation === "query");
    const { data, error } = await (isQuery ? client.query(document, variables) : client.mutation(document, variables));
    if (!error) return data as Data;
    const cause = toApiError(error);
    if (!isQuery && cause.code === "NO_RESPONSE") cause.message += " The request may or may not have been applied.";
    throw new RequestError(cause);
  };
}

export type Requester = ReturnType<typeof useRequest>;

/** Tracks an action that the user started. `execute` does nothing while an earlier call is in flight. */
export function useAction() {
  const [isBusy, setIsBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const isInFlight = useRef(false);
  async function execute(action: () => Promise<unknown>) {
    if (isInFlight.current) return;
    isInFlight.current = true;
    setIsBusy(true);
    setError(undefined);
    try {
      await action();
    } catch (thrown) {
      if (!(thrown instanceof RequestError)) throw thrown;
      setError(thrown.error);
      return thrown.error;
    } finally {
      isInFlight.current = false;
      setIsBusy(false);
    }
  }
  return { isBusy, error, execute, clearError: () => setError(undefined) };
}

/** Calls `load` once for each value of `key`, which is compared as JSON. */
export function useAsync<Data>(load: (signal: AbortSignal) => Promise<Data>, key: unknown): Loaded<Data> {
  const json = JSON.stringify(key);
  const [result, setResult] = useState<Loaded<Data> & { json: string }>();
  const start = useEffectEvent(async (signal: AbortSignal) => {
    const loaded = await load(signal).then(
      (data) => ({ data, error: undefined }),
      (thrown: Error) => ({ data: undefined, error: { message: thrown.message } }),
    );
    if (!signal.aborted) setResult({ ...loaded, json });
  });
  useEffect(() => {
    const controller = new AbortController();
    queueMicrotask(() => start(controller.signal));
    return () => controller.abort();
  }, [json]);
  return result?.json === json ? result : { data: undefined, error: undefined };
}
