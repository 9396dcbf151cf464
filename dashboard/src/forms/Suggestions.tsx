import { useEffect, useId, useRef, useState, type KeyboardEvent, type ReactNode } from "react";

export interface Suggestion {
  key: string;
  icon?: ReactNode;
  label: string;
  detail?: string;
  choose: () => void;
}

export interface SuggestionList {
  suggestions: Suggestion[];
  /** Whether the suggestions for the current text have yet to load. */
  isPending?: boolean;
}

/**
 * Returns a list of suggestions, and the props that let a text input navigate it with the arrow keys. Unless
 * `takesFirst`, Enter keeps what was typed until a suggestion is selected.
 */
export function useSuggestions({ suggestions, isPending }: SuggestionList, takesFirst = false) {
  const id = useId();
  const [activeKey, setActiveKey] = useState<string>();
  const active = Math.max(
    takesFirst ? 0 : -1,
    suggestions.findIndex(({ key }) => key === activeKey),
  );
  const open = suggestions.length > 0;

  // Enter applies to the text that was typed, not to the suggestions that are still shown for an earlier one.
  const isEnterDeferred = useRef(false);
  useEffect(() => {
    if (!isEnterDeferred.current || isPending) return;
    isEnterDeferred.current = false;
    suggestions[0]?.choose();
  });

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    isEnterDeferred.current = event.key === "Enter" && takesFirst && !!isPending;
    if (!open || (event.key === "Enter" && isPending)) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setActiveKey(suggestions.at(Math.max(-1, active + step) % suggestions.length)?.key);
    else if (event.key === "Enter" && active >= 0) suggestions[active]?.choose();
    else return;
    event.preventDefault();
  }

  const input = {
    role: "combobox",
    autoComplete: "off",
    spellCheck: false,
    "aria-expanded": open,
    "aria-controls": open ? id : undefined,
    "aria-activedescendant": open && active >= 0 ? `${id}-${active}` : undefined,
    onKeyDown,
    onInput: () => setActiveKey(undefined),
  };
  const list = open && (
    <ul
      id={id}
      className="options"
      role="listbox"
      aria-label="Suggestions"
      onMouseDown={(event) => event.preventDefault()}
    >
      {suggestions.map(({ key, icon, label, detail, choose }, index) => (
        <li
          key={key}
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          onPointerMove={() => setActiveKey(key)}
          onClick={choose}
        >
          {icon}
          <span className="truncate">{label}</span>
          {detail !== label && <small className="truncate">{detail}</small>}
        </li>
      ))}
    </ul>
  );
  return { input, list };
}
