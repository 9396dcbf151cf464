import type { Group } from "./queries";
import type { Dimension, ReportDefinition } from "./reports";

type Cell = string | number | null | undefined;

function formatCell(cell: Cell) {
  if (typeof cell !== "string") return cell ?? "";
  // A spreadsheet would evaluate such a text as a formula.
  const text = /^[\s]*[=+\-@]|^[\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Returns `groups` as CSV. The byte order mark makes Excel read it as UTF-8. */
export function formatCsv({ category, metrics }: ReportDefinition, dimension: Dimension, groups: Group[]) {
  const keys = [
    ...({ DAY: ["day"], AGENT: ["agent"], CHAT: ["chat", "account"] } as const)[dimension],
    ...(category ? [category.name] : []),
  ];
  const rows: Cell[][] = [
    [...keys, ...metrics.map(({ column }) => column)],
    ...groups.map((group) => [
      ...keys.map((key) => (key === "day" ? group.day?.slice(0, 10) : group[key])),
      ...metrics.map(({ getValue }) => getValue(group)),
    ]),
  ];
  return `\uFEFF${rows.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("")}`;
}
