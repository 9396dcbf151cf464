import { useState, type ReactNode } from "react";
import type { TypedDocumentNode } from "urql";
import type { Schema } from "../api/graphql";
import { RequestError, useRequest } from "../api/hooks";
import { AdminOnly } from "../api/viewer";
import { BLOCK_REASONS } from "../domain/vocabulary";
import { FormDialog } from "../forms/FormDialog";
import { ActionButton, Button } from "../ui/Button";
import { useGuardedClick } from "../ui/GuardedRow";

type Mutation = TypedDocumentNode<
  { done: { id: string; blockReason?: Schema<"BlockReason"> | null }[] },
  { ids: string[] }
>;

interface Props<Item> {
  items: Item[];
  describe: (item: Item) => ReactNode;
  /** What discarding the items means. */
  consequence: string;
  discard: Mutation;
  retry?: Mutation;
}

/** The buttons that discard or retry failed items. */
export function RecoveryActions<Item extends { id: string }>({
  items,
  describe,
  consequence,
  discard,
  retry,
}: Props<Item>) {
  const request = useRequest();
  const suffix = items.length > 1 ? ` these ${items.length}` : "";
  // The dialog keeps the items that it was opened with, whatever the list does meanwhile.
  const [selection, setSelection] = useState<Item[]>();
  const click = useGuardedClick(() => setSelection(items));

  async function retryItems(mutation: Mutation) {
    const { done } = await request(mutation, { ids: items.map(({ id }) => id) });
    const reason = done.find(({ blockReason }) => blockReason)?.blockReason;
    if (reason) throw new RequestError({ message: `Blocked instead of queued. ${BLOCK_REASONS[reason]}` });
  }

  return (
    <AdminOnly>
      <Button {...click}>Discard{suffix}</Button>
      {retry && (
        <ActionButton kind={suffix ? "plain" : "primary"} done="Queued again" run={() => retryItems(retry)}>
          Retry{suffix}
        </ActionButton>
      )}
      {selection && (
        <FormDialog
          danger
          isIrreversible
          title={selection.length > 1 ? `Discard these ${selection.length}?` : "Discard this?"}
          verb="Discard"
          done="Discarded"
          run={() => request(discard, { ids: selection.map(({ id }) => id) })}
          onClose={() => setSelection(undefined)}
        >
          <p>{consequence} This cannot be undone.</p>
          <ul className="card items">
            {selection.map((item) => (
              <li key={item.id} className="field">
                {describe(item)}
              </li>
            ))}
          </ul>
        </FormDialog>
      )}
    </AdminOnly>
  );
}
