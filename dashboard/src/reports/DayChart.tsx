import { useLocation } from "wouter";
import { Chart, sum } from "../ui/Chart";
import { getStartOfDay } from "../ui/dates";
import { clock, type Tone } from "../ui/display";
import { formatDay } from "../ui/format";
import type { Group } from "./queries";
import { getCategoryTerm, getMessagesPath, type ReportDefinition, type ReportQuery } from "./reports";

/** Only so many days are drawn, which are the last of the range. The table has all. */
const MAX_DAYS = 366;

/** Verdicts share their tones, which the layers of a chart cannot. */
const VERDICT_TONES: Tone[] = ["good", "neutral", "level-2", "warn", "bad", "level-1", "accent", "level-3"];

export function DayChart({ report, query, groups }: { report: ReportDefinition; query: ReportQuery; groups: Group[] }) {
  const [, navigate] = useLocation();
  const now = clock.useValue();
  const {
    category,
    metrics: [metric],
    isAdditive,
  } = report;
  const groupsByDay = Map.groupBy(groups, ({ day }) => getStartOfDay(new Date(day ?? 0)));
  const lastDay = new Date(Math.min(now, query.filter.until ? Date.parse(query.filter.until) - 1 : now));
  const samples = Array.from({ length: MAX_DAYS }, (_, index) => getStartOfDay(lastDay, index + 1 - MAX_DAYS))
    .filter((at) => at >= getStartOfDay(new Date(query.filter.since)))
    .map((at) => ({ at, groups: groupsByDay.get(at) ?? [] }));

  const addUp = (isIncluded: (group: Group) => boolean) => (sample: (typeof samples)[number]) =>
    sum(sample.groups.filter(isIncluded).map((group) => metric.getValue(group) ?? 0));
  const series = category
    ? [...Object.keys(category.terms), null]
        .filter((key) => groups.some((group) => group[category.name] === key))
        .map((key, index) => ({
          label: getCategoryTerm(category, key).label,
          tone:
            (category.name === "verdict"
              ? VERDICT_TONES[index % VERDICT_TONES.length]
              : getCategoryTerm(category, key).tone) ?? "neutral",
          value: addUp((group) => group[category.name] === key),
        }))
    : [
        {
          label: isAdditive ? metric.label : `${metric.label}, slowest day`,
          tone: report.tone,
          value: addUp(() => true),
        },
      ];

  return (
    <Chart
      label={`${report.title} by day`}
      samples={samples}
      series={series}
      height={220}
      format={metric.format}
      formatTime={formatDay}
      summarize={isAdditive ? sum : (values) => Math.max(0, ...values)}
      onOpen={({ at }) => navigate(getMessagesPath(report, query, { day: at }))}
    />
  );
}
