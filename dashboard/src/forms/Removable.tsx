import { X } from "lucide-react";
import type { ReactNode } from "react";
import { ActionButton, DialogButton } from "../ui/Button";
import { GuardedRow } from "../ui/GuardedRow";
import { FormDialog } from "./FormDialog";

interface Item {
  label: string;
  content?: ReactNode;
  remove?: () => Promise<unknown>;
  /** The consequences of a removal that cannot be undone. It then needs a confirmation. */
  warning?: string;
}

function RemoveButton({ label, warning, remove }: Item & Required<Pick<Item, "remove">>) {
  const name = `Remove ${label}`;
  if (!warning) {
    return (
      <ActionButton
        kind="quiet"
        className="icon-only"
        icon={X}
        aria-label={name}
        title="Remove"
        done="Removed"
        run={remove}
      />
    );
  }
  const confirm = (close: () => void) => (
    <FormDialog danger isIrreversible title={`${name}?`} verb="Remove" done="Removed" run={remove} onClose={close}>
      <p>{warning}</p>
    </FormDialog>
  );
  return <DialogButton icon={X} label={name} dialog={confirm} />;
}

/** A short list, such as a chat's aliases, whose entries an admin can remove. */
export function Removable({ items, empty }: { items: Item[]; empty: string }) {
  if (items.length === 0) return <p className="muted">{empty}</p>;
  return (
    <ul className="stack tight">
      {items.map(({ remove, ...item }) => (
        <GuardedRow as="li" key={item.label} className="row">
          <div className="row grow">{item.content ?? <span className="truncate">{item.label}</span>}</div>
          {remove && <RemoveButton {...item} remove={remove} />}
        </GuardedRow>
      ))}
    </ul>
  );
}
