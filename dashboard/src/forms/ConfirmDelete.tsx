import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { DialogButton } from "../ui/Button";
import { FormDialog } from "./FormDialog";

export interface DeleteProps {
  what: string;
  verb?: string;
  disabled?: boolean;
  isIrreversible?: boolean;
  run: () => Promise<unknown>;
  /** What goes with it. */
  children: ReactNode;
}

export function ConfirmDelete({ what, verb = "Delete", disabled, isIrreversible, run, children }: DeleteProps) {
  const dialog = (close: () => void) => (
    <FormDialog
      danger
      title={`${verb} this ${what}?`}
      verb={verb}
      disabled={disabled}
      done={`The ${what} is gone`}
      isIrreversible={isIrreversible}
      run={run}
      onClose={close}
    >
      <div className="stack prose">{children}</div>
    </FormDialog>
  );
  return <DialogButton icon={Trash2} label={`${verb} ${what}`} dialog={dialog} />;
}
