import { useState } from "react";
import { useStoredState } from "./storage";

/** Values by their path, which is a key, or for a nested object two keys joined by a dot. */
type Leaves = Record<string, unknown>;

const isEqual = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
const isNested = (value: unknown): value is Leaves => typeof value === "object" && !!value && !Array.isArray(value);

function flatten(values: object): Leaves {
  const entries = Object.entries(values).flatMap(([key, value]): [string, unknown][] =>
    isNested(value) ? Object.entries(value).map(([part, leaf]) => [`${key}.${part}`, leaf]) : [[key, value]],
  );
  return Object.fromEntries(entries);
}

/** Returns the top-level fields that `leaves` touches. The other parts of a nested one come from `saved`. */
function unflatten<Values extends object>(leaves: Leaves, saved: Values) {
  const fields: Leaves = {};
  for (const [path, leaf] of Object.entries(leaves)) {
    const [key = "", part] = path.split(".");
    fields[key] = part ? { ...((fields[key] ?? (saved as Leaves)[key]) as Leaves), [part]: leaf } : leaf;
  }
  return fields as Partial<Values>;
}

const filterLeaves = (leaves: Leaves, predicate: (path: string, leaf: unknown) => boolean) =>
  Object.fromEntries(Object.entries(leaves).filter(([path, leaf]) => predicate(path, leaf)));

interface DraftState {
  edits: Leaves;
  /** The saved values and their version at the first edit. */
  base: Leaves;
  baseVersion?: number;
}

const unlessEmpty = (state: DraftState) => (Object.keys(state.edits).length > 0 ? state : undefined);

/**
 * The unsaved edits to `loaded`, stored under `name`. A field that is untouched, or changed back, follows the server.
 * The first edit pins the version, so that a save over someone else's change is rejected.
 */
export function useDraft<Values extends object>(name: string, loaded: Values, loadedVersion?: number) {
  const [state, updateState] = useStoredState<DraftState>(name);
  // Until the query has caught up with a save, the form shows what was saved.
  const [lastSave, setLastSave] = useState<{ name: string; values: Values; version: number }>();
  const isAhead = lastSave?.name === name && lastSave.version > (loadedVersion ?? Infinity);
  const [saved, version] = isAhead ? [lastSave.values, lastSave.version] : [loaded, loadedVersion];

  const savedLeaves = flatten(saved);
  const edits = unflatten(state?.edits ?? {}, saved);
  const values: Values = { ...saved, ...edits };
  const shownLeaves = flatten(values);
  const concurrentChanges = Object.entries(
    filterLeaves(savedLeaves, (path, leaf) => !!state && !isEqual(state.base[path], leaf)),
  );

  function set(change: Partial<Values>) {
    const changed = filterLeaves(flatten(change), (path, leaf) => !isEqual(shownLeaves[path], leaf));
    updateState((current = { edits: {}, base: savedLeaves, baseVersion: version }) => {
      const isChangedBack = (path: string, leaf: unknown) =>
        path in changed && path in current.edits && isEqual(current.base[path], leaf);
      const edits = filterLeaves({ ...current.edits, ...changed }, (path, leaf) => !isChangedBack(path, leaf));
      return unlessEmpty({ ...current, edits });
    });
  }

  /**
   * Records that `values` were saved as `newVersion`. What has been typed since they were read stays.
   * Returns `true` if there is no such edit.
   */
  function commit(newVersion: number) {
    setLastSave({ name, values, version: newVersion });
    let isClean = true;
    updateState((current) => {
      const typedLeaves = { ...savedLeaves, ...current?.edits };
      const edits = filterLeaves(typedLeaves, (path, leaf) => !isEqual(shownLeaves[path], leaf));
      const next = unlessEmpty({ edits, base: shownLeaves, baseVersion: newVersion });
      isClean = !next;
      return next;
    });
    return isClean;
  }

  return {
    values,
    saved,
    edits,
    set,
    commit,
    isDirty: !isEqual(shownLeaves, savedLeaves),
    discard: () => updateState(() => undefined),
    /** Returns the props that bind a field to one of the values. */
    bind: <Key extends keyof Values & string>(name: Key) => ({
      name,
      value: values[name],
      onChange: (value: Values[Key]) => set({ [name]: value } as unknown as Partial<Values>),
    }),
    /** A change to a column that this form does not show is no conflict. */
    expectedVersion: concurrentChanges.length > 0 ? state?.baseVersion : version,
    version,
    /** The paths and values that others have saved since the first edit. */
    concurrentChanges,
  };
}

export type Draft<Values extends object> = ReturnType<typeof useDraft<Values>>;
