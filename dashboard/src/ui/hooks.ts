import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";

/** Follows `value` once it has stopped changing. Values are compared as JSON. */
export function useDebounced<T>(value: T, ms = 180): T {
  const [settled, setSettled] = useState(value);
  const settle = useEffectEvent(() => setSettled(value));
  const json = JSON.stringify(value);
  useEffect(() => {
    const timer = setTimeout(settle, ms);
    return () => clearTimeout(timer);
  }, [json, ms]);
  return settled;
}

/** Changes parameters of the URL's query. An empty value deletes one. */
export function setParams(values: Record<string, string | null>, { replace = true } = {}) {
  const next = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(values)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  navigate(next.size > 0 ? `?${next}` : location.pathname, { replace, state: history.state });
}

/** State that is stored in the URL, so that the view can be linked to. */
export function useParam<T extends string = string>(name: string, options?: { replace: boolean }) {
  // wouter's own useSearchParams decodes twice, which would turn an id's %2F into a slash.
  const value = new URLSearchParams(useSearch()).get(name) ?? "";
  return [value as T | "", (next: T | "") => setParams({ [name]: next }, options)] as const;
}

/** Listens to the keyboard anywhere on the page. `typing` says whether a field has the focus. */
export function useKeys(onKey: (event: KeyboardEvent, typing: boolean) => void) {
  const handle = useEffectEvent((event: KeyboardEvent) => {
    const [target] = event.composedPath();
    onKey(event, target instanceof Element && target.matches("input, textarea, select, [contenteditable]"));
  });
  useEffect(() => {
    addEventListener("keydown", handle);
    return () => removeEventListener("keydown", handle);
  }, []);
}

/** An element's width, and the ref that measures it. */
export function useWidth() {
  const [element, ref] = useState<HTMLElement | null>(null);
  const [width, setWidth] = useState(0);
  useEffect(() => {
    if (!element) return;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, [element]);
  return [width, ref] as const;
}

/** Returns a ref that holds the `value` of the latest render, for a callback that resumes after an `await`. */
export function useLatest<T>(value: T) {
  const ref = useRef(value);
  useLayoutEffect(() => {
    ref.current = value;
  });
  return ref;
}
