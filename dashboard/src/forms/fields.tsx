import { X } from "lucide-react";
import { createContext, use, useId, useState, type ComponentProps, type ReactNode } from "react";
import type { ApiError } from "../api/client";
import { splitAddresses } from "../domain/addresses";
import { entries, Select, type Bound, type Options } from "../ui/filters";
import { formatNumber } from "../ui/format";

/** The error of the last submission, which marks the field that it names. */
export const ErrorContext = createContext<ApiError | undefined>(undefined);

export interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** The field's name in the API. */
  name?: string;
}

interface Control {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

export function Field({ label, hint, name, children }: FieldProps & { children: (control: Control) => ReactNode }) {
  const id = useId();
  const error = use(ErrorContext);
  const invalid = !!name && error?.field === name;
  return (
    <div className="field">
      <label className="field-label" htmlFor={id}>
        {label}
      </label>
      {children({ id, "aria-describedby": `${id}-hint`, "aria-invalid": invalid })}
      {hint && (
        <div id={`${id}-hint`} className="hint">
          {hint}
        </div>
      )}
    </div>
  );
}

type Native<Tag extends "input" | "textarea"> = Omit<ComponentProps<Tag>, "value" | "onChange">;

/** An emptied text is `null`, which is how the API clears a field. */
type Text = FieldProps & Bound<string | null>;

export function TextField({ label, hint, name, value, onChange, className = "", ...rest }: Text & Native<"input">) {
  return (
    <Field {...{ label, hint, name }}>
      {(control) => (
        <input
          className={`input ${className}`}
          autoComplete="off"
          spellCheck={false}
          value={value ?? ""}
          onChange={(event) => onChange(event.target.value || null)}
          {...control}
          {...rest}
        />
      )}
    </Field>
  );
}

export function TextArea({ label, hint, name, value, onChange, className = "", ...rest }: Text & Native<"textarea">) {
  return (
    <Field {...{ label, hint, name }}>
      {(control) => (
        <textarea
          className={`input ${className}`}
          value={value ?? ""}
          onChange={(event) => onChange(event.target.value || null)}
          {...control}
          {...rest}
        />
      )}
    </Field>
  );
}

const MAX_INTEGER = 2 ** 31 - 1;

/** An integer. Any other text is an error, and leaves `value` as it is. */
export function NumberField({
  value,
  onChange,
  hint,
  min = -MAX_INTEGER,
  max = MAX_INTEGER,
  ...rest
}: FieldProps & Bound<number | null> & Native<"input"> & { min?: number; max?: number }) {
  const validate = (text: string) => {
    if (!text.trim()) return "";
    if (!/^\s*[-+]?\d+\s*$/.test(text)) return "Enter a whole number.";
    if (Number(text) < min) return `Enter at least ${formatNumber(min)}.`;
    return Number(text) > max ? `Enter at most ${formatNumber(max)}.` : "";
  };
  // The typed text is shown until `value` changes for another reason.
  const [typed, setTyped] = useState<{ text: string; value: number | null }>();
  const text = typed?.value === value ? typed.text : (value?.toString() ?? "");
  const error = validate(text);
  return (
    <TextField
      ref={(input) => input?.setCustomValidity(error)}
      inputMode={min < 0 ? undefined : "numeric"}
      value={text}
      hint={error ? <span className="hint error">{error}</span> : hint}
      onChange={(input) => {
        const text = input ?? "";
        const isValid = !validate(text) && (text.trim() || !rest.required);
        const parsed = isValid ? (text.trim() ? Number(text) : null) : value;
        setTyped({ text, value: parsed });
        onChange(parsed);
      }}
      {...rest}
    />
  );
}

export function SelectField<T extends string>({
  label,
  hint,
  name,
  ...select
}: FieldProps & Bound<T> & { options: Options<NoInfer<T>> }) {
  return (
    <Field label={label} name={name} hint={hint ?? select.options[select.value]?.hint}>
      {(control) => <Select {...select} {...control} />}
    </Field>
  );
}

/** A choice that may be left open, which `none` puts into words. */
export function OptionalSelectField<T extends string>({
  none,
  options,
  value,
  onChange,
  ...field
}: FieldProps & Bound<T | null> & { options: Options<NoInfer<T>>; none: string }) {
  return (
    <SelectField<string>
      {...field}
      options={{ "": { label: none }, ...options }}
      value={value ?? ""}
      onChange={(chosen) => onChange((chosen as T) || null)}
    />
  );
}

export function SwitchField({ label, hint, value, onChange }: FieldProps & Bound<boolean>) {
  return (
    <label className="switch">
      <input type="checkbox" role="switch" checked={value} onChange={(event) => onChange(event.target.checked)} />
      <span>
        <span className="field-label">{label}</span>
        {hint && <span className="hint">{hint}</span>}
      </span>
    </label>
  );
}

export function ChoiceField<T extends string>({
  label,
  options,
  value,
  onChange,
  inline,
}: FieldProps & { inline?: boolean; value: T | null; onChange: (value: T) => void; options: Options<NoInfer<T>> }) {
  const group = useId();
  return (
    <fieldset>
      <legend className="field-label">{label}</legend>
      <div className={inline ? "choices inline" : "choices"}>
        {entries(options).map(([option, { label, hint }]) => (
          <label key={option} className="choice">
            <input type="radio" required name={group} checked={option === value} onChange={() => onChange(option)} />
            <span>
              {label}
              {hint && <span className="hint">{hint}</span>}
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** A list of short texts. Enter, a comma or leaving the field adds what was typed. Whitespace separates addresses too. */
export function ListField({
  value,
  onChange,
  placeholder,
  ofAddresses,
  ...field
}: FieldProps & Bound<string[]> & { placeholder?: string; ofAddresses?: boolean }) {
  const [typed, setTyped] = useState("");
  function add() {
    const added = (ofAddresses ? splitAddresses(typed) : typed.split(",")).map((item) => item.trim()).filter(Boolean);
    if (added.length > 0) onChange([...new Set([...value, ...added])]);
    setTyped("");
  }
  return (
    <Field {...field}>
      {(control) => (
        <div className="input tags">
          {value.map((item) => (
            <span key={item} className="tag">
              <span className="truncate">{item}</span>
              <button
                type="button"
                aria-label={`Remove ${item}`}
                onClick={() => onChange(value.filter((other) => other !== item))}
              >
                <X />
              </button>
            </span>
          ))}
          <input
            {...control}
            value={typed}
            placeholder={value.length > 0 ? undefined : placeholder}
            onChange={(event) => setTyped(event.target.value)}
            onBlur={add}
            onKeyDown={(event) => {
              if (event.nativeEvent.isComposing) return;
              if (event.key === "Escape") add();
              if (event.key === "Backspace" && !typed) onChange(value.slice(0, -1));
              if (typed && (event.key === "Enter" || event.key === ",")) {
                event.preventDefault();
                add();
              }
            }}
          />
        </div>
      )}
    </Field>
  );
}

/** Fields that most people never need, folded away. */
export function More({ title, isOpen, children }: { title: string; isOpen?: boolean; children: ReactNode }) {
  return (
    <details className="more" ref={(details) => void (isOpen && details?.setAttribute("open", ""))}>
      <summary>{title}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}

/** A group, a direct message, or left open. */
export function ChatKindField({ value, onChange, ...field }: FieldProps & Bound<boolean | null> & { none: string }) {
  return (
    <OptionalSelectField<"group" | "direct">
      {...field}
      options={{ group: { label: "Group" }, direct: { label: "Direct message" } }}
      value={value === null ? null : value ? "group" : "direct"}
      onChange={(kind) => onChange(kind && kind === "group")}
    />
  );
}
