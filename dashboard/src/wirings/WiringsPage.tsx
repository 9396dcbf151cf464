import type { Schema } from "../api/graphql";
import { ConnectButton } from "../connect/ConnectButton";
import { AgentFilter, ChatFilter, SearchFilter, useFilters } from "../domain/filters";
import { SESSION_MODES } from "../domain/vocabulary";
import { Select } from "../ui/filters";
import { useParam } from "../ui/hooks";
import { Page } from "../ui/Page";
import { WiringsTable } from "./WiringsTable";

export default function WiringsPage() {
  const { search, agent, chat } = useFilters();
  const [mode, setMode] = useParam<Schema<"SessionMode">>("mode");
  const toolbar = (
    <>
      <SearchFilter label="Search wirings" />
      <ChatFilter />
      <AgentFilter />
      <Select
        aria-label="Session mode"
        options={{ "": { label: "Any session mode" }, ...SESSION_MODES }}
        value={mode}
        onChange={setMode}
      />
    </>
  );
  return (
    <Page
      title="Wirings"
      summary="Which agent hears which chat, and on what terms"
      actions={<ConnectButton />}
      toolbar={toolbar}
    >
      <WiringsTable filter={{ search, agent, ...chat, sessionMode: mode || null }} />
    </Page>
  );
}
