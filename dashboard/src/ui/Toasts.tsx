import { useEffect, useRef } from "react";
import { createPortal } from "react-dom";
import { createStore } from "../api/store";
import { Callout } from "./display";

const DURATION_MS = { good: 3000, warn: 10_000, bad: 10_000, withAction: 10_000 };

interface Toast {
  id: number;
  text: string;
  tone: "good" | "warn" | "bad";
  action?: { label: string; run: () => void };
}

const toasts = createStore<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((other) => other.id !== id));

export function toast(text: string, tone: Toast["tone"] = "good", action?: Toast["action"]) {
  const id = ++lastId;
  const others = toasts.get().filter((other) => other.text !== text && !(action && other.action));
  toasts.set([...others.slice(-2), { id, text, tone, action }]);
  setTimeout(() => dismiss(id), DURATION_MS[action ? "withAction" : tone]);
}

/** The open modal dialogs, the topmost last. Everything outside that one is inert. */
export const openDialogs = createStore<HTMLElement[]>([]);

export function Toasts() {
  const shown = toasts.useValue();
  const container = openDialogs.useValue().at(-1) ?? document.body;
  const layer = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (layer.current?.isConnected) layer.current.togglePopover(true);
  }, [container]);
  return createPortal(
    <div ref={layer} popover="manual" className="toasts" role="log" aria-label="Notifications">
      {shown.map(({ id, text, tone, action }) => (
        <Callout key={id} tone={tone}>
          <div className="row">
            <span className="grow">{text}</span>
            {action && (
              <button type="button" className="link" onClick={() => (dismiss(id), action.run())}>
                {action.label}
              </button>
            )}
          </div>
        </Callout>
      ))}
    </div>,
    container,
  );
}
