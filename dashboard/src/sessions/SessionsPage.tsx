import { useParams } from "wouter";
import type { Schema } from "../api/graphql";
import { AgentFilter, ChatFilter, DateFilter, SearchFilter, useFilters } from "../domain/filters";
import { Select } from "../ui/filters";
import { useParam } from "../ui/hooks";
import { Page } from "../ui/Page";
import { SessionPage } from "./SessionPage";
import { SessionsTable } from "./SessionsTable";

const VIEWS: Record<string, { label: string; filter?: Schema<"SessionFilter"> }> = {
  "": { label: "All sessions" },
  active: { label: "Active", filter: { status: "ACTIVE" } },
  waiting: { label: "Waiting for the agent", filter: { waiting: true } },
  closed: { label: "Closed", filter: { status: "CLOSED" } },
};

export default function SessionsPage() {
  const { id } = useParams();
  const { search, agent, chat, range } = useFilters();
  const [view, setView] = useParam("show");
  if (id) return <SessionPage id={id} />;
  const toolbar = (
    <>
      <SearchFilter label="Search sessions" />
      <ChatFilter />
      <AgentFilter />
      <Select aria-label="Show" options={VIEWS} value={view} onChange={setView} />
      <DateFilter />
    </>
  );
  return (
    <Page title="Sessions" summary="Each is one conversation of one agent" toolbar={toolbar}>
      <SessionsTable filter={{ search, agent, ...chat, ...range, ...VIEWS[view]?.filter }} />
    </Page>
  );
}
