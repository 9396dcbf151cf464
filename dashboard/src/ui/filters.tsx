import { ChevronDown, Search, type LucideIcon } from "lucide-react";
import { useRef, type ComponentProps } from "react";
import { useKeys } from "./hooks";

export interface Bound<T> {
  value: T;
  onChange: (value: T) => void;
}

export function SearchBox({ label, value, onChange }: Bound<string> & { label: string }) {
  const input = useRef<HTMLInputElement>(null);
  useKeys((event, typing) => {
    if (event.key !== "/" || typing) return;
    event.preventDefault();
    input.current?.focus();
  });
  return (
    <label className="input search">
      <Search />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
      {!value && <kbd className="wide-only">/</kbd>}
    </label>
  );
}

/** The values that can be chosen, in order, each with its words. */
export type Options<T extends string> = Partial<Record<T, { label: string; hint?: string }>>;

export const entries = <T extends string, V>(options: Partial<Record<T, V>>) => Object.entries(options) as [T, V][];

type SelectProps<T extends string> = Bound<T> & { options: Options<NoInfer<T>> };

export function Select<T extends string>({
  options,
  onChange,
  ...rest
}: SelectProps<T> & Omit<ComponentProps<"select">, "onChange">) {
  return (
    <div className="select">
      <select className="input" onChange={(event) => onChange(event.target.value as T)} {...rest}>
        {entries(options).map(([value, { label }]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown />
    </div>
  );
}

export function Segments<T extends string>({
  label,
  options,
  value,
  onChange,
}: Bound<T> & { label: string; options: Record<T, { label: string; icon?: LucideIcon }> }) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {entries(options).map(([option, { label, icon: Icon }]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {Icon && <Icon />}
          {label}
        </button>
      ))}
    </div>
  );
}
