import { useStoredState } from "./storage";

/**
 * Returns a function that returns the same key for the same `content`, until `reset` is called after a success. A
 * request that is repeated after a lost response is then applied once.
 */
export function useIdempotencyKey(draftName: string) {
  const [stored, update] = useStoredState<{ content: string; key: string }>(`${draftName} key`);
  function getKey(content: unknown) {
    const json = JSON.stringify(content);
    // `crypto.randomUUID` is not available on plain HTTP.
    const key = stored?.content === json ? stored.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
    update(() => ({ content: json, key }));
    return key;
  }
  return { getKey, reset: () => update(() => undefined) };
}
