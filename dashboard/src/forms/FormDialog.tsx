import type { ReactNode } from "react";
import { useAction } from "../api/hooks";
import { useUndoable } from "../changes/undo";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";
import { Form } from "./Form";

export interface FormDialogProps {
  title: string;
  /** The label of the submit button. */
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  /** A toast to show on success. It offers Undo unless `isIrreversible`. */
  done?: string;
  isIrreversible?: boolean;
  run: () => Promise<unknown>;
  onClose: () => void;
  /** Called before `onClose` on Cancel, but not on Esc. */
  onCancel?: () => void;
  children: ReactNode;
}

/** A dialog that creates, confirms or deletes one thing, and closes if that succeeds. */
export function FormDialog(props: FormDialogProps) {
  const { title, verb, danger, disabled, done, isIrreversible, run, onClose, onCancel, children } = props;
  const { isBusy, error, execute } = useAction();
  const runUndoable = useUndoable();

  async function submit() {
    await (done && !isIrreversible ? runUndoable(run, done) : run());
    if (done && isIrreversible) toast(done);
    onClose();
  }

  function cancel() {
    onCancel?.();
    onClose();
  }

  const actions = (
    <>
      <Button onClick={cancel}>Cancel</Button>
      <Button type="submit" kind={danger ? "danger" : "primary"} disabled={isBusy || disabled}>
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => execute(submit)} error={error} isModal={!danger} actions={actions}>
        {children}
      </Form>
    </Dialog>
  );
}
