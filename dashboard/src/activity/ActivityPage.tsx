import { Pause, Play } from "lucide-react";
import { useState } from "react";
import { useParams } from "wouter";
import { Frozen } from "../api/hooks";
import { AgentFilter, ChatFilter, DateFilter, isFiltered, SearchFilter, useFilters } from "../domain/filters";
import { Button } from "../ui/Button";
import { Page } from "../ui/Page";
import { AuditTable } from "./AuditTable";
import { Charts } from "./Charts";
import { MessageFilters, useMessageFilter } from "./MessageFilters";
import { MessagesTable } from "./MessagesTable";

const TABS = [
  { title: "Messages", href: "/activity" },
  { title: "Audit log", href: "/activity/audit" },
];

function MessagesTab() {
  const filter = useMessageFilter();
  const [isLive, setIsLive] = useState(true);
  const actions = (
    <Button icon={isLive ? Pause : Play} onClick={() => setIsLive(!isLive)}>
      {isLive ? "Pause" : "Follow"}
    </Button>
  );
  return (
    <Page title="Activity" tabs={TABS} actions={actions} toolbar={<MessageFilters />}>
      {!isFiltered(filter) && <Charts />}
      <Frozen value={!isLive}>
        <MessagesTable filter={filter} />
      </Frozen>
    </Page>
  );
}

function AuditTab() {
  const { search, agent, chat, range } = useFilters();
  const toolbar = (
    <>
      <SearchFilter label="Search changes" />
      <ChatFilter />
      <AgentFilter />
      <DateFilter />
    </>
  );
  return (
    <Page title="Activity" tabs={TABS} toolbar={toolbar}>
      <AuditTable filter={{ search, agent, ...chat, ...range }} />
    </Page>
  );
}

export default function ActivityPage() {
  return useParams().tab === "audit" ? <AuditTab /> : <MessagesTab />;
}
