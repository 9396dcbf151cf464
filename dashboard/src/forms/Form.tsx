import { createContext, use, useEffect, useState, type ReactNode, type RefObject } from "react";
import { createPortal } from "react-dom";
import type { ApiError } from "../api/client";
import { useAction } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { Callout } from "../ui/display";
import { useLatest } from "../ui/hooks";
import { ErrorContext } from "./fields";

type Normalizer = RefObject<() => unknown>;

const Normalizers = createContext<Set<Normalizer> | undefined>(undefined);

/** Runs `normalize` before the enclosing form is submitted. It must update its field inside `flushSync`. */
export function useNormalizer(normalize: () => unknown) {
  const normalizers = use(Normalizers);
  const latest = useLatest(normalize);
  useEffect(() => {
    normalizers?.add(latest);
    return () => void normalizers?.delete(latest);
  }, [normalizers, latest]);
}

const PreviewSlot = createContext<HTMLElement | null>(null);

/** Renders `children` in the sticky bar of the enclosing form, where they are in view whenever its button is. */
export function FormPreview({ children }: { children: ReactNode }) {
  const slot = use(PreviewSlot);
  return slot && createPortal(children, slot);
}

interface FormProps {
  onSubmit: () => unknown;
  error?: ApiError;
  /** Keeps a click outside its dialog from closing it. */
  isModal?: boolean;
  actions: ReactNode;
  children: ReactNode;
}

/** Fields above a sticky bar with the buttons and any error. A viewer gets only the fields, disabled. */
export function Form({ onSubmit, error, isModal, actions, children }: FormProps) {
  const isAdmin = useIsAdmin();
  const [normalizers] = useState(() => new Set<Normalizer>());
  const [previewSlot, setPreviewSlot] = useState<HTMLElement | null>(null);
  const latestSubmit = useLatest(onSubmit);
  const submission = useAction();
  const shownError = submission.error ?? error;

  async function submit() {
    for (const normalizer of normalizers) await normalizer.current();
    await latestSubmit.current();
  }

  return (
    <form
      className="stack"
      data-unsaved={isModal || undefined}
      onSubmit={(event) => {
        event.preventDefault();
        submission.execute(submit);
      }}
      // The browser cannot report an invalid field inside a closed section.
      onInvalid={({ target }) => (target as Element).closest("details")?.setAttribute("open", "")}
    >
      <Normalizers value={normalizers}>
        <ErrorContext value={shownError}>
          <fieldset className="stack" disabled={!isAdmin}>
            <PreviewSlot value={previewSlot}>{children}</PreviewSlot>
          </fieldset>
        </ErrorContext>
      </Normalizers>
      {isAdmin && (
        <div className="form-actions">
          <div ref={setPreviewSlot} className="form-preview" />
          {shownError && (
            <Callout tone="bad" role="alert">
              <span className="prose">{shownError.message}</span>
            </Callout>
          )}
          {actions}
        </div>
      )}
    </form>
  );
}
