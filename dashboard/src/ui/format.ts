export const formatNumber = (value: number) => value.toLocaleString("en");

export const formatCount = (value: number, singular: string, plural = `${singular}s`) =>
  `${formatNumber(value)} ${value === 1 ? singular : plural}`;

export const formatList = (items: string[]) => new Intl.ListFormat("en").format(items);

/** Converts `REQUEST_APPROVAL`, `session_mode` or `sessionMode` to words. */
export const humanize = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_-]/g, " ")
    .toLowerCase()
    .replace(/^./, (letter) => letter.toUpperCase());

export function formatDuration(seconds: number) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} d`;
}

export function formatMilliseconds(milliseconds: number) {
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  return milliseconds < 120_000 ? `${Number((milliseconds / 1000).toFixed(1))} s` : formatDuration(milliseconds / 1000);
}

export const formatDay = (at: string | number) =>
  new Date(at).toLocaleDateString([], { month: "short", day: "numeric" });

export const formatClockTime = (at: string) =>
  new Date(at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

/** The year is omitted if it is the current one. */
export function formatDateTime(at: string) {
  const date = new Date(at);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
}

/** Formats the value of any field as text, without JSON syntax. */
export function formatValue(value: unknown): string {
  if (value === null || value === undefined || value === "") return "empty";
  if (typeof value === "boolean") return value ? "on" : "off";
  if (typeof value !== "object") return String(value);
  const parts = Array.isArray(value)
    ? value.map(formatValue)
    : Object.entries(value).map(([key, part]) => `${humanize(key).toLowerCase()}: ${formatValue(part)}`);
  return parts.join(Array.isArray(value) ? ", " : "; ") || "empty";
}

export const formatUsd = (value: number) =>
  value.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits: value < 1 ? 4 : 2 });
