import { graphql, type ResultOf } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { ChangePreview } from "../changes/ChangePreview";
import { TRIGGER } from "../domain/fragments";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { DeleteButton } from "../isolation/DeleteButton";
import { Dialog } from "../ui/Dialog";
import { useParam } from "../ui/hooks";
import { Await, Missing } from "../ui/states";
import { editable } from "../wirings/trigger";
import { CONDITIONS } from "./conditions";
import { RuleFields, type RuleValues } from "./RuleFields";

const RULE = graphql(
  `
    query Rule($id: ID!) {
      routingRule(id: $id) {
        id
        version
        enabled
        sessionMode
        sessionName
        priority
        senderPolicy
        ...Conditions
        triggerRules {
          ...Trigger
        }
        agentGroup {
          slug
        }
      }
    }
  `,
  [CONDITIONS, TRIGGER],
);
const UPDATE = graphql(`
  mutation UpdateRule($id: ID!, $input: UpdateRoutingRuleInput!) {
    saved: updateRoutingRule(id: $id, input: $input) {
      version
    }
  }
`);
const DELETE = graphql(`
  mutation DeleteRule($id: ID!) {
    deleteRoutingRule(id: $id)
  }
`);

function RuleForm({ rule, onSaved }: { rule: NonNullable<ResultOf<typeof RULE>["routingRule"]>; onSaved: () => void }) {
  const request = useRequest();
  const { id, version, agentGroup, triggerRules, ...rest } = rule;
  const draft = useDraft<RuleValues>(
    id,
    { ...rest, agent: agentGroup.slug, triggerRules: editable(triggerRules) },
    version,
  );
  return (
    <EditForm
      draft={draft}
      onSaved={onSaved}
      save={(expectedVersion) => request(UPDATE, { id, input: { ...draft.edits, expectedVersion } })}
    >
      <RuleFields draft={draft} broken={triggerRules.error} />
      <ChangePreview changes={draft.isDirty && [{ updateRoutingRule: { id, input: draft.edits } }]} />
    </EditForm>
  );
}

/** Opens on any page whose address has `?rule=ID`. */
export default function RuleDrawer({ id }: { id: string }) {
  const [, setId] = useParam("rule");
  const request = useRequest();
  const loaded = useData(RULE, { id });
  const close = () => setId("");
  const actions = loaded.data?.routingRule && (
    <DeleteButton
      what="routing rule"
      change={{ deleteRoutingRule: id }}
      run={() => request(DELETE, { id }).then(close)}
    >
      Its sessions stay.
    </DeleteButton>
  );
  return (
    <Dialog drawer title="Routing rule" onClose={close} actions={actions}>
      <Await loaded={loaded}>
        {({ routingRule }) => (routingRule ? <RuleForm rule={routingRule} onSaved={close} /> : <Missing what="rule" />)}
      </Await>
    </Dialog>
  );
}
