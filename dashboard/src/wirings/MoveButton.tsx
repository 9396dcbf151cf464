import { ArrowRightLeft } from "lucide-react";
import { useState } from "react";
import type { Schema } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { ChangeReplay } from "../changes/ChangePreview";
import { APPLY_CHANGES, describeSharing, PREVIEW } from "../changes/sharing";
import { chatArguments } from "../chats/chat";
import { chatTitle } from "../domain/names";
import { AgentField } from "../domain/pickers";
import { FormDialog } from "../forms/FormDialog";
import { Findings } from "../isolation/Findings";
import { DialogButton } from "../ui/Button";
import { Callout, Facts } from "../ui/display";
import { editable } from "./trigger";
import type { Wiring } from "./wiring";

interface Props {
  wiring: Wiring;
  onMoved: () => void;
}

/** A wiring's agent cannot be changed, so a move deletes the wiring and creates one with the same settings. */
function planMove(wiring: Wiring, agent: string): Schema<"ChangeInput">[] {
  const { id, version, enabled, sessionMode, sessionName, priority, fallthrough } = wiring;
  const settings = {
    enabled,
    sessionMode,
    sessionName,
    priority,
    fallthrough,
    triggerRules: editable(wiring.triggerRules),
  };
  return [
    { updateWiring: { id, input: { expectedVersion: version } } },
    { deleteWiring: id },
    { createWiring: { ...chatArguments(wiring.messagingGroup), ...settings, agent } },
  ];
}

function MoveDialog({ wiring, onMoved, onClose }: Props & { onClose: () => void }) {
  const request = useRequest();
  const [text, setText] = useState("");
  const [agent, setAgent] = useState("");
  const changes = planMove(wiring, agent);
  const { data, error, isStale } = useData(PREVIEW, agent && agent === text ? { changes } : null);
  const preview = isStale ? undefined : data?.previewChanges;
  const shared = preview?.newlyShared.nodes.find((chat) => chat.agent === agent);
  const move = () => request(APPLY_CHANGES, { changes, fingerprint: preview?.fingerprint }).then(onMoved);
  return (
    <FormDialog title="Move to another agent" verb="Move" done="Moved" disabled={!preview} run={move} onClose={onClose}>
      <p>
        The wiring keeps its settings. The earlier sessions of {chatTitle(wiring.messagingGroup)} stay with{" "}
        {wiring.agentGroup.name}, and so does its memory of them.
      </p>
      <AgentField label="New agent" required value={text} onChange={setText} onCommit={setAgent} />
      {error && <Callout tone="bad">{error.message}</Callout>}
      {preview && (
        <>
          <Facts facts={describeSharing(shared)} />
          <Findings findings={preview.findingsAdded} />
          <ChangeReplay changes={changes} />
        </>
      )}
    </FormDialog>
  );
}

export function MoveButton(props: Props) {
  return (
    <DialogButton icon={ArrowRightLeft} dialog={(close) => <MoveDialog {...props} onClose={close} />}>
      Move
    </DialogButton>
  );
}
