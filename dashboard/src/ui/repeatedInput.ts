const ACTIONS = "button:not([data-repeatable]), a, [role=switch], [role=option]";

function cancel(event: Event) {
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Makes a double click, or an Enter key that is held down, act once. The listeners are global, because the
 * repetition often reaches another control that the first one has put in its position.
 */
export function ignoreRepeatedInput() {
  addEventListener(
    "click",
    (event) => event.detail > 1 && event.target instanceof Element && event.target.closest(ACTIONS) && cancel(event),
    { capture: true },
  );
  addEventListener(
    "keydown",
    (event) => {
      const [target] = event.composedPath();
      const isMultiline = target instanceof Element && target.matches("textarea, [contenteditable]");
      if (event.key === "Enter" && event.repeat && (!isMultiline || event.ctrlKey || event.metaKey)) cancel(event);
    },
    { capture: true },
  );
}
