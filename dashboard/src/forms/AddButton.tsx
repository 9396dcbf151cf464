import { Plus } from "lucide-react";
import { useState, type ReactNode } from "react";
import { DialogButton } from "../ui/Button";
import { useDraft, type Draft } from "./draft";
import { FormDialog, type FormDialogProps } from "./FormDialog";

interface Props<Values extends object> extends Pick<FormDialogProps, "title" | "verb" | "danger" | "done"> {
  initial: Values;
  run: (values: Values) => Promise<unknown>;
  children: (draft: Draft<Values>) => ReactNode;
}

/** A form in a dialog. What was typed returns when it is opened again on the same page, unless it was cancelled. */
export function DraftDialog<Values extends object>({
  initial,
  run,
  children,
  ...dialog
}: Props<Values> & { onClose: () => void }) {
  const [name] = useState(`${location.pathname}${location.search} ${dialog.title}`);
  const draft = useDraft(name, initial);
  return (
    <FormDialog {...dialog} run={() => run(draft.values).then(draft.discard)} onCancel={draft.discard}>
      {children(draft)}
    </FormDialog>
  );
}

/** Opens a form that adds one thing. With `primary` it is a page's main button, and otherwise an icon. */
export function AddButton<Values extends object>({ primary, ...form }: Props<Values> & { primary?: boolean }) {
  const dialog = (close: () => void) => <DraftDialog {...form} onClose={close} />;
  if (!primary) return <DialogButton icon={Plus} label={form.title} dialog={dialog} />;
  return (
    <DialogButton kind="primary" icon={Plus} dialog={dialog}>
      {form.title}
    </DialogButton>
  );
}
