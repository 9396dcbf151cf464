import { ArrowRight } from "lucide-react";
import { graphql } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { ChangePreview } from "../changes/ChangePreview";
import { AgentLink, ChatLink, chatTitle } from "../domain/names";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { SwitchField } from "../forms/fields";
import { DeleteButton } from "../isolation/DeleteButton";
import { Dialog } from "../ui/Dialog";
import { useParam } from "../ui/hooks";
import { Await, Missing } from "../ui/states";
import { MoveButton } from "./MoveButton";
import { TermsFields, type Terms } from "./TermsFields";
import { editable } from "./trigger";
import { WIRING, type Wiring } from "./wiring";

const UPDATE = graphql(`
  mutation UpdateWiring($id: ID!, $input: UpdateWiringInput!) {
    saved: updateWiring(id: $id, input: $input) {
      version
    }
  }
`);
const DELETE = graphql(`
  mutation DeleteWiring($id: ID!) {
    deleteWiring(id: $id)
  }
`);

function WiringForm({ wiring, onSaved }: { wiring: Wiring; onSaved: () => void }) {
  const request = useRequest();
  const { id, version, agentGroup, messagingGroup, triggerRules, ...terms } = wiring;
  const draft = useDraft<Terms & { fallthrough: boolean }>(
    id,
    { ...terms, triggerRules: editable(triggerRules) },
    version,
  );
  return (
    <>
      <div className="ends code-block">
        <ChatLink chat={messagingGroup} />
        <ArrowRight className="muted" />
        <AgentLink agent={agentGroup} />
      </div>
      <EditForm
        draft={draft}
        onSaved={onSaved}
        save={(expectedVersion) => request(UPDATE, { id, input: { ...draft.edits, expectedVersion } })}
      >
        <TermsFields
          {...draft}
          broken={triggerRules.error}
          priorityHint="The highest that wakes answers. Equals all answer."
        >
          <SwitchField label="Let lower priorities answer too" {...draft.bind("fallthrough")} />
        </TermsFields>
        <ChangePreview changes={draft.isDirty && [{ updateWiring: { id, input: draft.edits } }]} />
      </EditForm>
    </>
  );
}

/** Opens on any page whose address has `?wiring=ID`. */
export default function WiringDrawer({ id }: { id: string }) {
  const [, setId] = useParam("wiring");
  const request = useRequest();
  const loaded = useData(WIRING, { id });
  const wiring = loaded.data?.wiring;
  const close = () => setId("");
  const actions = wiring && (
    <>
      <MoveButton wiring={wiring} onMoved={close} />
      <DeleteButton what="wiring" change={{ deleteWiring: id }} run={() => request(DELETE, { id }).then(close)}>
        {wiring.agentGroup.name} stops receiving {chatTitle(wiring.messagingGroup)} through it. Its sessions stay.
      </DeleteButton>
    </>
  );
  return (
    <Dialog drawer title="Wiring" onClose={close} actions={actions}>
      <Await loaded={loaded}>
        {({ wiring }) => (wiring ? <WiringForm wiring={wiring} onSaved={close} /> : <Missing what="wiring" />)}
      </Await>
    </Dialog>
  );
}
