import { ChartColumn, Download } from "lucide-react";
import { Link, useLocation, useParams } from "wouter";
import { saveFile } from "../api/files";
import { useAction, useAsync, useRequest } from "../api/hooks";
import { AgentFilter, ChatFilter, DateFilter, useEnumParam, useFilters } from "../domain/filters";
import { chatAddress, TermBadge } from "../domain/names";
import { LOCAL_TIME_ZONE } from "../forms/TimeZoneField";
import { Button } from "../ui/Button";
import { getStartOfDay } from "../ui/dates";
import { Card, clock } from "../ui/display";
import { Segments } from "../ui/filters";
import { humanize } from "../ui/format";
import { setParams } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Pager, usePaging, type Connection } from "../ui/paging";
import { Await, Empty, Failed, Missing } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { toast } from "../ui/Toasts";
import { formatCsv } from "./csv";
import { DayChart } from "./DayChart";
import type { Group } from "./queries";
import {
  getCategoryTerm,
  getMessagesPath,
  loadAllGroups,
  REPORTS,
  type ReportDefinition,
  type ReportQuery,
} from "./reports";

const DIMENSIONS = { DAY: { label: "Day" }, AGENT: { label: "Agent" }, CHAT: { label: "Chat" } };
const DEFAULT_DAY_COUNT = 7;

interface Props {
  report: ReportDefinition;
  query: ReportQuery;
}

function formatKey({ day, agent, chat, account }: Group) {
  if (day) return new Date(day).toLocaleDateString([], { dateStyle: "medium" });
  return chat ? chatAddress({ jid: chat, account: account ?? "" }) : (agent ?? "None");
}

function GroupTable({ report, query, groups }: Props & { groups: Group[] }) {
  const [, navigate] = useLocation();
  const { category, metrics } = report;
  const [charted] = metrics;
  const maximum = Math.max(Number.MIN_VALUE, ...groups.map((group) => charted.getValue(group) ?? 0));
  const getTerm = (group: Group) => category && getCategoryTerm(category, group[category.name]);
  return (
    <Table
      rows={groups.map((group, id) => ({ id, ...group }))}
      onOpen={(group) => navigate(getMessagesPath(report, query, group))}
      columns={[
        {
          title: DIMENSIONS[query.dimension].label,
          kind: "fluid",
          cell: (group) => (
            <Link href={getMessagesPath(report, query, group)} className="name-link">
              <b className="truncate">{formatKey(group)}</b>
            </Link>
          ),
        },
        !!category && {
          title: humanize(category.name),
          cell: (group) => <TermBadge term={getCategoryTerm(category, group[category.name])} />,
        },
        ...metrics.map((metric, index): Column<Group> => ({
          title: metric.label,
          kind: index > 1 ? "detail" : undefined,
          cell(group) {
            const value = metric.getValue(group) ?? null;
            const text = value === null ? "–" : metric.format(value);
            if (index > 0) return text;
            return (
              <div className="inline-bar" data-tone={getTerm(group)?.tone ?? report.tone}>
                {text}
                <span style={{ width: `${(100 * (value ?? 0)) / maximum}%` }} />
              </div>
            );
          },
        })),
      ]}
    />
  );
}

function ReportBody({ report, query }: Props) {
  const request = useRequest();
  const paging = usePaging("report", query);
  const isByDay = query.dimension === "DAY";
  // A chart needs every day, but there can be thousands of agents or chats.
  const loaded = useAsync(
    async (signal): Promise<Connection<Group>> =>
      isByDay
        ? {
            nodes: await loadAllGroups(request, report, query, signal),
            pageInfo: { hasNextPage: false, endCursor: null },
          }
        : (await report.loadPage(request, query, paging.after)).page,
    [report.title, query, paging.after],
  );
  if (loaded.error) return <Failed message={loaded.error.message} retry={() => location.reload()} />;
  return (
    <Await loaded={loaded}>
      {(page) =>
        page.nodes.length === 0 ? (
          <Empty icon={ChartColumn} title="Nothing in this range" />
        ) : (
          <div className="padded stack">
            {isByDay && (
              <Card title={report.title} hint={report.hint}>
                <DayChart report={report} query={query} groups={page.nodes} />
              </Card>
            )}
            <Card
              flush
              title={`By ${DIMENSIONS[query.dimension].label.toLowerCase()}`}
              hint={isByDay ? `Days are in ${LOCAL_TIME_ZONE}.` : `${report.hint} The busiest come first.`}
            >
              <GroupTable
                report={report}
                query={query}
                groups={
                  isByDay
                    ? page.nodes.toSorted((a, b) => Date.parse(b.day ?? "") - Date.parse(a.day ?? ""))
                    : page.nodes
                }
              />
              <Pager paging={paging} page={page} />
            </Card>
          </div>
        )
      }
    </Await>
  );
}

export default function ReportsPage() {
  const request = useRequest();
  const { name = "traffic" } = useParams();
  const { agent, chat, range } = useFilters();
  const dimension = useEnumParam("by", DIMENSIONS) ?? "DAY";
  const since = range.since ?? getStartOfDay(new Date(clock.get()), 1 - DEFAULT_DAY_COUNT);
  const download = useAction();
  const report = Object.hasOwn(REPORTS, name) ? REPORTS[name] : undefined;
  const query = { dimension, filter: { agent, ...chat, since, until: range.until } };

  async function exportCsv(report: ReportDefinition) {
    const save = async () =>
      saveFile(
        `patchbay-${name}-by-${dimension.toLowerCase()}.csv`,
        formatCsv(report, dimension, await loadAllGroups(request, report, query)),
      );
    const error = await download.execute(save);
    if (error) toast(error.message, "bad");
  }

  const tabs = Object.entries(REPORTS).map(([key, { title }]) => ({
    title,
    href: `/reports${key === "traffic" ? "" : `/${key}`}${location.search}`,
  }));
  const toolbar = (
    <>
      <Segments label="Group by" options={DIMENSIONS} value={dimension} onChange={(by) => setParams({ by })} />
      <ChatFilter />
      <AgentFilter />
      <DateFilter defaultSince={since} defaultUntil={getStartOfDay(new Date(clock.get()), 1)} />
    </>
  );
  const actions = report && (
    <Button icon={Download} disabled={download.isBusy} onClick={() => exportCsv(report)}>
      Export CSV
    </Button>
  );
  return (
    <Page title="Reports" {...{ tabs, toolbar, actions }}>
      {report ? <ReportBody report={report} query={query} /> : <Missing what="report" />}
    </Page>
  );
}
