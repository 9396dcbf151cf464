import { use } from "react";
import { createStore } from "../api/store";
import { ViewerContext } from "../api/viewer";

const STORAGE_KEY = "patchbay.drafts";

const drafts = createStore<Record<string, unknown>>(JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}"));

addEventListener("pagehide", () => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(drafts.get())));

export function clearDrafts() {
  drafts.set({});
  sessionStorage.removeItem(STORAGE_KEY);
}

/**
 * State for unsaved input. It outlives the component and a reload, and ends with the tab or a sign-out.
 * An `update` that returns `undefined` deletes it.
 */
export function useStoredState<T>(name: string) {
  const key = JSON.stringify([use(ViewerContext).name, name]);
  const setValue = (update: (current: T | undefined) => T | undefined) =>
    drafts.set({ ...drafts.get(), [key]: update(drafts.get()[key] as T | undefined) });
  return [drafts.useValue()[key] as T | undefined, setValue] as const;
}

export function useStoredText(name: string, initial = "") {
  const [text = initial, update] = useStoredState<string>(name);
  return [text, (next: string) => update(() => next)] as const;
}
