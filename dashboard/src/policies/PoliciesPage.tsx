import { ShieldCheck } from "lucide-react";
import { graphql } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { affectsRouting, ChangePreview } from "../changes/ChangePreview";
import { Name } from "../domain/names";
import { AddButton } from "../forms/AddButton";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { DeleteButton } from "../isolation/DeleteButton";
import { Dialog } from "../ui/Dialog";
import { Badge, Callout, DateTime } from "../ui/display";
import { useParam } from "../ui/hooks";
import { ListPage } from "../ui/ListPage";
import { Empty } from "../ui/states";
import { describeLevel, describeSelector, POLICIES, type Policy } from "./policy";
import { NEW_POLICY, PolicyFields, type PolicyValues } from "./PolicyFields";

const CREATE = graphql(`
  mutation CreatePolicy($input: CreateIsolationPolicyInput!) {
    createIsolationPolicy(input: $input) {
      id
    }
  }
`);

const UPDATE = graphql(`
  mutation UpdatePolicy($id: ID!, $input: UpdateIsolationPolicyInput!) {
    saved: updateIsolationPolicy(id: $id, input: $input) {
      version
    }
  }
`);

const DELETE = graphql(`
  mutation DeletePolicy($id: ID!) {
    deleteIsolationPolicy(id: $id)
  }
`);

function PolicyDrawer({ policy, onClose }: { policy: Policy; onClose: () => void }) {
  const request = useRequest();
  const { id, version, name, minLevel, first, second, error, violation } = policy;
  const draft = useDraft<PolicyValues>(id, { name, minLevel, first, second }, version);
  const actions = (
    <DeleteButton
      what="policy"
      change={{ deleteIsolationPolicy: id }}
      run={() => request(DELETE, { id }).then(onClose)}
    >
      Edits that bring its two sides together are then accepted.
    </DeleteButton>
  );
  return (
    <Dialog drawer title="Isolation policy" actions={actions} onClose={onClose}>
      {(error ?? violation) && <Callout tone="bad">{error ?? violation}</Callout>}
      <EditForm
        draft={draft}
        onSaved={onClose}
        save={(expectedVersion) => request(UPDATE, { id, input: { ...draft.edits, expectedVersion } })}
      >
        <PolicyFields draft={draft} />
        <ChangePreview
          changes={affectsRouting(draft.edits) && [{ updateIsolationPolicy: { id, input: draft.edits } }]}
        />
      </EditForm>
    </Dialog>
  );
}

export default function PoliciesPage() {
  const request = useRequest();
  const [openedId, open] = useParam("policy");
  const opened = useData(POLICIES, openedId ? {} : null).data?.page.nodes.find(({ id }) => id === openedId);
  const add = (
    <AddButton
      primary
      title="New policy"
      verb="Create policy"
      done="Created"
      initial={NEW_POLICY}
      run={(input) => request(CREATE, { input })}
    >
      {(draft) => (
        <>
          <PolicyFields draft={draft} />
          <ChangePreview changes={!!draft.values.name && [{ createIsolationPolicy: draft.values }]} />
        </>
      )}
    </AddButton>
  );
  return (
    <>
      <ListPage
        title="Policies"
        summary="Chats that no edit may bring together"
        actions={add}
        query={POLICIES}
        onOpen={({ id }) => open(id)}
        empty={
          <Empty icon={ShieldCheck} title="No policies">
            A policy keeps two sets of chats apart, and rejects any edit that would join them.
          </Empty>
        }
        columns={[
          {
            title: "Policy",
            kind: "fluid",
            sortField: "NAME",
            cell: (policy) => (
              <button type="button" className="name-link" onClick={() => open(policy.id)}>
                <Name title={policy.name} detail={describeLevel(policy)} />
              </button>
            ),
          },
          {
            title: "Side A",
            kind: "fluid detail",
            cell: ({ first }) => <span className="truncate">{describeSelector(first)}</span>,
          },
          {
            title: "Side B",
            kind: "fluid detail",
            cell: ({ second }) => <span className="truncate">{describeSelector(second)}</span>,
          },
          {
            title: "State",
            cell: ({ error, violation }) =>
              error || violation ? (
                <Badge tone="bad">{error ? "Invalid" : "Violated"}</Badge>
              ) : (
                <Badge tone="good">Satisfied</Badge>
              ),
          },
          {
            title: "Created",
            kind: "detail",
            sortField: "CREATED_AT",
            cell: ({ createdAt }) => <DateTime at={createdAt} />,
          },
        ]}
      />
      {opened && <PolicyDrawer policy={opened} onClose={() => open("")} />}
    </>
  );
}
