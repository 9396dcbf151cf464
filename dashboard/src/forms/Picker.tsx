import type { Bound } from "../ui/filters";
import { Field, type FieldProps } from "./fields";
import { useSuggestions, type SuggestionList } from "./Suggestions";

export interface PickerProps extends FieldProps {
  placeholder?: string;
  required?: boolean;
  /** Hides the label, for a toolbar. */
  isCompact?: boolean;
}

interface Props extends PickerProps, Bound<string> {
  list: SuggestionList;
  setOpen: (isOpen: boolean) => void;
  /** Called when the user leaves the field or presses Enter without choosing a suggestion. */
  onCommit?: () => void;
}

/** A text input with suggestions. */
export function Picker(props: Props) {
  const { list: suggestions, setOpen, value, onChange, onCommit, placeholder, required, isCompact, ...field } = props;
  const { input, list } = useSuggestions(suggestions);

  function commit() {
    setOpen(false);
    onCommit?.();
  }

  const renderInput = (control: object) => (
    <div className="picker">
      <input
        className="input"
        {...{ value, placeholder, required, ...control, ...input }}
        onClick={() => setOpen(true)}
        onBlur={commit}
        onChange={(event) => {
          setOpen(true);
          onChange(event.target.value);
        }}
        onKeyDown={(event) => {
          if (event.key === "ArrowDown") setOpen(true);
          if (event.key === "Escape" && list) {
            event.preventDefault();
            setOpen(false);
          }
          input.onKeyDown(event);
          if (event.key === "Enter" && !event.defaultPrevented && !event.nativeEvent.isComposing && onCommit) commit();
        }}
      />
      {list}
    </div>
  );
  return isCompact ? renderInput({ "aria-label": field.label }) : <Field {...field}>{renderInput}</Field>;
}
