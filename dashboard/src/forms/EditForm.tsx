import { useState, type ReactNode } from "react";
import { useAction } from "../api/hooks";
import { useUndoable } from "../changes/undo";
import { Button } from "../ui/Button";
import { Callout } from "../ui/display";
import { formatValue, humanize } from "../ui/format";
import { GuardedRow, useGuardedClick } from "../ui/GuardedRow";
import type { Draft } from "./draft";
import { Form } from "./Form";
import { FormDialog, type FormDialogProps } from "./FormDialog";

function ConflictActions({ onOverwrite, onDiscard }: { onOverwrite: () => void; onDiscard: () => void }) {
  return (
    <>
      <Button {...useGuardedClick(onOverwrite)}>Save mine</Button>
      <Button kind="quiet" {...useGuardedClick(onDiscard)}>
        Discard mine
      </Button>
    </>
  );
}

function Conflict({ changes, children }: { changes: [string, unknown][]; children: ReactNode }) {
  return (
    <Callout tone="warn" role="alert">
      <strong>Someone else changed this while you were editing.</strong>
      <div className="stack tight scrollable" tabIndex={0}>
        {changes.map(([path, value]) => (
          <span key={path} className="prose">
            {path.split(".").map(humanize).join(" › ")} is now: <b>{formatValue(value)}</b>
          </span>
        ))}
      </div>
      <span>What you typed is still here. Saving it replaces only the fields that you changed.</span>
      <GuardedRow as="div" className="row" subject={JSON.stringify(changes)}>
        {children}
      </GuardedRow>
    </Callout>
  );
}

interface Props<Values extends object> {
  draft: Draft<Values>;
  /** Runs a mutation that selects the row's new version under the alias `saved`. */
  save: (expectedVersion: number | undefined) => Promise<{ saved: { version: number } }>;
  /** Set while the edits are irreversible, so that a save needs a confirmation. */
  confirmation?: Pick<FormDialogProps, "title" | "verb" | "disabled" | "children">;
  /** Not called if the user has typed more during the save. */
  onSaved?: () => void;
  children: ReactNode;
}

/** Edits an existing row. After a concurrent change it shows that change, and keeps what was typed. */
export function EditForm<Values extends object>({ draft, save, confirmation, onSaved, children }: Props<Values>) {
  const { isBusy, error, execute, clearError } = useAction();
  const runUndoable = useUndoable();
  const [pendingSave, setPendingSave] = useState<{ version: number | undefined }>();
  const hasConflict = error?.code === "CONFLICT" && draft.concurrentChanges.length > 0;

  const saveAt = (version: number | undefined) =>
    execute(async () => {
      const { saved } = await runUndoable(() => save(version), "Saved");
      if (draft.commit(saved.version)) onSaved?.();
    });
  const submit = (version: number | undefined) => (confirmation ? setPendingSave({ version }) : saveAt(version));

  function discard() {
    draft.discard();
    clearError();
  }

  const actions = (
    <>
      {hasConflict && (
        <Conflict changes={draft.concurrentChanges}>
          <ConflictActions onOverwrite={() => submit(draft.version)} onDiscard={discard} />
        </Conflict>
      )}
      {draft.isDirty && !hasConflict && (
        <>
          <span className="hint grow">Edited</span>
          <Button kind="quiet" onClick={discard}>
            Discard
          </Button>
        </>
      )}
      <Button type="submit" kind="primary" disabled={isBusy || hasConflict}>
        Save
      </Button>
    </>
  );
  return (
    <>
      <Form
        onSubmit={() => submit(draft.expectedVersion)}
        error={hasConflict ? undefined : error}
        isModal={draft.isDirty}
        actions={actions}
      >
        {children}
      </Form>
      {pendingSave && confirmation && (
        <FormDialog
          danger
          {...confirmation}
          run={() => saveAt(pendingSave.version).then(() => setPendingSave(undefined))}
          onClose={() => setPendingSave(undefined)}
        />
      )}
    </>
  );
}
