import { useId } from "react";
import { flushSync } from "react-dom";
import type { Bound } from "../ui/filters";
import { TextField, type FieldProps } from "./fields";
import { useNormalizer } from "./Form";

const TIME_ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone")];

export const LOCAL_TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Corrects the letter case of an IANA name. The server reports one that is unknown. */
function normalizeTimeZone(text: string) {
  const timeZone = text.trim().replaceAll(" ", "_");
  try {
    const resolved = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
    // The browser may resolve a name to an older alias, so a name with capitals stays as it is.
    return resolved.toLowerCase() === timeZone.toLowerCase() || !/[A-Z][a-z]/.test(timeZone) ? resolved : timeZone;
  } catch {
    return timeZone;
  }
}

export function TimeZoneField(field: FieldProps & Bound<string | null> & { placeholder: string }) {
  const listId = useId();
  const normalize = () => field.value && field.onChange(normalizeTimeZone(field.value));
  useNormalizer(() => flushSync(normalize));
  return (
    <>
      <TextField {...field} list={listId} onBlur={normalize} />
      <datalist id={listId}>
        {TIME_ZONES.map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
    </>
  );
}
