import { useState, type ReactNode } from "react";
import type { TypedDocumentNode } from "urql";
import { useData } from "../api/hooks";
import { Card } from "../ui/display";
import { GuardedRow } from "../ui/GuardedRow";
import { Pager, usePaging, type Connection } from "../ui/paging";
import { Failed } from "../ui/states";

interface Props<Item> {
  title: string;
  hint: string;
  /** Takes `$after`, and selects its connection under the alias `page`. */
  query: TypedDocumentNode<{ page: Connection<Item> }, { after?: string | null }>;
  describe: (item: Item) => ReactNode;
  actions: (item: Item) => ReactNode;
  /** Actions on all that are shown. */
  bulk?: (items: Item[]) => ReactNode;
}

/** Returns `items` in the order in which they were first shown, so that a new item moves no other. */
function useStableOrder<Item extends { id: string }>(items: Item[]) {
  const [shownIds, setShownIds] = useState<string[]>([]);
  const ordered = [
    ...shownIds.flatMap((id) => items.filter((item) => item.id === id)),
    ...items.filter(({ id }) => !shownIds.includes(id)),
  ];
  const ids = ordered.map(({ id }) => id);
  if (ids.join() !== shownIds.join()) setShownIds(ids);
  return ordered;
}

/** The items of one kind that wait for an operator. It renders nothing while there are none. */
export function Queue<Item extends { id: string }>({ title, hint, query, describe, actions, bulk }: Props<Item>) {
  const paging = usePaging(title, null);
  const { data, error } = useData(query, { after: paging.after });
  const items = useStableOrder(data?.page.nodes ?? []);
  if (!data) return error && <Failed message={error.message} />;
  if (items.length === 0 && !paging.after) return null;
  const ids = items.map(({ id }) => id);
  const bulkActions = bulk && ids.length > 1 && (
    <GuardedRow as="div" className="row" subject={ids.join()}>
      {bulk(items)}
    </GuardedRow>
  );
  return (
    <Card flush title={title} hint={hint} actions={bulkActions}>
      <ul className="items">
        {items.map((item) => (
          <GuardedRow as="li" key={item.id} className="row wrap">
            <div className="field grow headline">{describe(item)}</div>
            <div className="row">{actions(item)}</div>
          </GuardedRow>
        ))}
      </ul>
      <Pager paging={paging} page={data.page} />
    </Card>
  );
}
