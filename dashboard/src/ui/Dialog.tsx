import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, type ReactNode, type SyntheticEvent } from "react";
import { createPortal } from "react-dom";
import { IconButton } from "./Button";
import { openDialogs } from "./Toasts";

interface Props {
  title: string;
  onClose: () => void;
  /** Slides in from the side, for editing one thing next to the page it came from. */
  drawer?: boolean;
  actions?: ReactNode;
  children: ReactNode;
}

// React passes events up through portals, to the form or the row that holds the opening button.
const contain = (event: SyntheticEvent) => event.stopPropagation();

export function Dialog({ title, onClose, drawer, actions, children }: Props) {
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    if (!dialog) return;
    dialog.showModal();
    openDialogs.set([...openDialogs.get(), dialog]);
    if (!drawer) dialog.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => {
      // Closing it before it leaves the page restores the focus.
      dialog.close();
      openDialogs.set(openDialogs.get().filter((other) => other !== dialog));
    };
  }, [drawer]);

  return createPortal(
    <dialog
      ref={ref}
      className={drawer ? "drawer" : undefined}
      aria-labelledby={id}
      onClick={contain}
      onSubmit={contain}
      onCancel={(event) => {
        contain(event);
        onClose();
      }}
      onMouseDown={({ target, currentTarget, detail: clickCount }) => {
        // The second click of a double click on the opening button lands on the backdrop.
        if (target === currentTarget && clickCount === 1 && !currentTarget.querySelector("[data-unsaved]")) onClose();
      }}
    >
      <header>
        <h2 id={id} className="truncate grow">
          {title}
        </h2>
        {actions}
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <div className="dialog-body stack">{children}</div>
    </dialog>,
    document.body,
  );
}
