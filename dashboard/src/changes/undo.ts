import { use } from "react";
import { graphql } from "../api/graphql";
import { useAction, useRequest } from "../api/hooks";
import { createStore } from "../api/store";
import { ViewerContext } from "../api/viewer";
import { toast } from "../ui/Toasts";

const CHANGE_SETS = graphql(`
  query LatestChangeSets($count: Int!) {
    changeSets(first: $count, filter: { includeRouter: true }) {
      nodes {
        fromRevision
        actor
      }
    }
  }
`);

/** The revision whose change set the revert dialog shows. */
export const revisionToRevert = createStore<number | undefined>(undefined);

/** Returns a function that runs `action` and shows `message`, with Undo if the action changed the configuration. */
export function useUndoable() {
  const request = useRequest();
  const { name } = use(ViewerContext);
  const listChangeSets = async (count: number) => (await request(CHANGE_SETS, { count })).changeSets.nodes;

  return async <Result>(action: () => Promise<Result>, message: string) => {
    const [previous] = await listChangeSets(1);
    const result = await action();
    // The action has succeeded, so a failure here only means that there is no Undo.
    const latest = await listChangeSets(10).catch(() => []);
    const own = latest.filter(
      ({ fromRevision, actor }) => actor === name && fromRevision > (previous?.fromRevision ?? 0),
    );
    // With several, someone else is using the same token, and any of them may be theirs.
    const revision = own.length === 1 ? own[0]?.fromRevision : undefined;
    toast(message, "good", revision ? { label: "Undo", run: () => revisionToRevert.set(revision) } : undefined);
    return result;
  };
}

/** For a control outside a form: `start` runs an action, and reports its success or failure in a toast. */
export function useImmediateAction() {
  const { isBusy, execute } = useAction();
  const runUndoable = useUndoable();
  async function start(action: () => Promise<unknown>, message: string) {
    const error = await execute(() => runUndoable(action, message));
    if (error) toast(error.message, "bad");
  }
  return { isBusy, start };
}
