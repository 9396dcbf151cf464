import { createContext, use, useLayoutEffect, useRef, useState, type ComponentProps } from "react";
import { flushSync } from "react-dom";
import { toast } from "./Toasts";

/** Longer than a double click, and than the time that a user needs to notice that a row has moved. */
const LOCK_MS = 1000;

const RowLocked = createContext(false);

/** One callback for each mounted row. Any change to the page can move a row, not only one to its own list. */
const positionChecks = new Set<() => void>();
new MutationObserver(() => flushSync(() => positionChecks.forEach((check) => check()))).observe(document.body, {
  childList: true,
  characterData: true,
  subtree: true,
});

/** Returns the element's vertical position, independent of scrolling. */
const getPageTop = (element: Element | null): number =>
  element instanceof HTMLElement ? element.offsetTop + getPageTop(element.offsetParent) : 0;

type Props = Omit<ComponentProps<"div">, "ref"> & {
  as: "tr" | "li" | "div";
  /** A change of this value counts as a move. */
  subject?: string;
};

/**
 * A row of a live list. Its actions are locked for `LOCK_MS` after it appears or moves, because a click in that
 * time was aimed at the row that had its position.
 */
export function GuardedRow({ as, subject = "", children, ...attributes }: Props) {
  const Tag = as as "div";
  const ref = useRef<HTMLDivElement>(null);
  const [unlockedSubject, setUnlockedSubject] = useState<string>();
  useLayoutEffect(() => {
    const scheduleUnlock = () => setTimeout(() => setUnlockedSubject(subject), LOCK_MS);
    let timer = scheduleUnlock();
    let top: number | undefined;
    function checkPosition() {
      const previousTop = top;
      top = getPageTop(ref.current);
      if (previousTop === undefined || previousTop === top) return;
      setUnlockedSubject(undefined);
      clearTimeout(timer);
      timer = scheduleUnlock();
    }
    checkPosition();
    positionChecks.add(checkPosition);
    return () => {
      positionChecks.delete(checkPosition);
      clearTimeout(timer);
    };
  }, [subject]);
  return (
    <Tag ref={ref} {...attributes}>
      <RowLocked value={unlockedSubject !== subject}>{children}</RowLocked>
    </Tag>
  );
}

/** Returns the props of a button that runs `action`, except in a locked row. */
export function useGuardedClick(action: () => void) {
  const isLocked = use(RowLocked);
  function onClick() {
    if (isLocked) return toast("The list changed, so nothing was done. Check the row and try again.", "bad");
    action();
  }
  return { onClick, "aria-disabled": isLocked || undefined };
}
