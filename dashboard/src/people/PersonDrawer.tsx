import { Plus } from "lucide-react";
import { useState } from "react";
import { graphql, type Schema } from "../api/graphql";
import { RequestError, useData, useRequest } from "../api/hooks";
import { useIsAdmin } from "../api/viewer";
import { useImmediateAction } from "../changes/undo";
import { splitAddresses } from "../domain/addresses";
import { AgentField } from "../domain/pickers";
import { ROLES } from "../domain/vocabulary";
import { AddButton } from "../forms/AddButton";
import { ConfirmDelete } from "../forms/ConfirmDelete";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { ChoiceField, SwitchField, TextField } from "../forms/fields";
import { FormDialog } from "../forms/FormDialog";
import { Removable } from "../forms/Removable";
import { DialogButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Card } from "../ui/display";
import { formatCount } from "../ui/format";
import { Await, Missing } from "../ui/states";
import { EraseButton } from "./EraseButton";
import { describeRole, PERSON, personTitle, type Person } from "./person";

const GET = graphql(
  `
    query Person($id: ID!) {
      person(id: $id) {
        ...PersonRow
      }
    }
  `,
  [PERSON],
);
const UPDATE = graphql(`
  mutation UpdatePerson($id: ID!, $input: UpdatePersonInput!) {
    saved: updatePerson(id: $id, input: $input) {
      version
    }
  }
`);
const DELETE = graphql(`
  mutation DeletePerson($id: ID!) {
    deletePerson(id: $id)
  }
`);
const GRANT = graphql(`
  mutation Grant($identity: String!, $role: Role!, $agent: String) {
    grantRole(identity: $identity, role: $role, agent: $agent) {
      id
    }
  }
`);
const REVOKE = graphql(`
  mutation Revoke($identity: String!, $role: Role!, $agent: String) {
    revokeRole(identity: $identity, role: $role, agent: $agent) {
      id
    }
  }
`);
const LINK = graphql(`
  mutation LinkIdentities($identities: [String!]!, $merge: Boolean) {
    linkIdentities(identities: $identities, merge: $merge) {
      id
    }
  }
`);
const UNLINK = graphql(`
  mutation UnlinkIdentity($identity: String!) {
    unlinkIdentity(identity: $identity) {
      id
    }
  }
`);

function Roles({
  person: {
    identities: [identity = ""],
    roles,
  },
}: {
  person: Person;
}) {
  const request = useRequest();
  const add = (
    <AddButton
      title="Grant a role"
      verb="Grant"
      done="Granted"
      initial={{ role: "MEMBER" as Schema<"Role">, agent: "" }}
      run={({ role, agent }) => request(GRANT, { identity, role, agent: agent || null })}
    >
      {({ bind }) => (
        <>
          <AgentField label="With the agent" placeholder="Every agent" {...bind("agent")} />
          <ChoiceField label="Role" options={ROLES} {...bind("role")} />
        </>
      )}
    </AddButton>
  );
  return (
    <Card title="Roles" actions={add}>
      <Removable
        empty="None, so agents do not trust them."
        items={roles.map((role) => ({
          label: describeRole(role),
          remove: () => request(REVOKE, { identity, ...role }),
        }))}
      />
    </Card>
  );
}

interface IdentitiesProps {
  person: Person;
  onMerged: (id: string) => void;
}

function LinkDialog({ person, onMerged, onClose }: IdentitiesProps & { onClose: () => void }) {
  const request = useRequest();
  const { values, bind, discard } = useDraft(`${person.id} link`, { identities: null as string | null });
  const identity = values.identities ?? "";
  // The conflict and the confirmation apply only to the identity that caused them.
  const [conflictingIdentity, setConflictingIdentity] = useState<string>();
  const [confirmedIdentity, setConfirmedIdentity] = useState<string>();
  const merge = confirmedIdentity === identity;
  async function link() {
    try {
      onMerged(
        (await request(LINK, { identities: [...person.identities, ...splitAddresses(identity)], merge })).linkIdentities
          .id,
      );
      discard();
    } catch (error) {
      if (error instanceof RequestError && error.error.code === "CONFLICT") setConflictingIdentity(identity);
      throw error;
    }
  }
  return (
    <FormDialog
      title="Link an identity"
      verb={merge ? "Merge" : "Link"}
      danger={merge}
      run={link}
      onClose={onClose}
      onCancel={discard}
    >
      <TextField
        label="Identity"
        required
        placeholder="slack:U01"
        hint="It gets this person's roles, and shares their per-person sessions."
        {...bind("identities")}
      />
      {conflictingIdentity === identity && (
        <SwitchField
          label="Merge the two people"
          hint="Every identity of both gets the roles, sessions and block of both."
          name="merge"
          value={merge}
          onChange={(isConfirmed) => setConfirmedIdentity(isConfirmed ? identity : undefined)}
        />
      )}
    </FormDialog>
  );
}

function Identities({ person, onMerged }: IdentitiesProps) {
  const request = useRequest();
  const { identities } = person;
  const add = (
    <DialogButton
      icon={Plus}
      label="Link an identity"
      dialog={(close) => <LinkDialog {...{ person, onMerged }} onClose={close} />}
    />
  );
  return (
    <Card title="Identities" actions={add}>
      <Removable
        empty="None."
        items={identities.map((identity) => ({
          label: identity,
          warning: `It loses the roles of ${personTitle(person)}. Their per-person sessions close, and linking it again does not reopen them.`,
          remove: identities.length > 1 ? () => request(UNLINK, { identity }) : undefined,
        }))}
      />
    </Card>
  );
}

function PersonForm({ person, open }: { person: Person; open: (id: string) => void }) {
  const request = useRequest();
  const { id, version, name, blocked } = person;
  const draft = useDraft(id, { name }, version);
  const blocking = useImmediateAction();
  const setBlocked = (blocked: boolean) =>
    blocking.start(() => request(UPDATE, { id, input: { blocked } }), blocked ? "Blocked" : "Unblocked");
  return (
    <>
      <Roles person={person} />
      <Identities person={person} onMerged={open} />
      <fieldset disabled={!useIsAdmin()}>
        <SwitchField
          label="Blocked"
          hint="Their messages are dropped in every chat. This takes effect at once."
          value={blocked}
          onChange={setBlocked}
        />
      </fieldset>
      <EditForm
        draft={draft}
        onSaved={() => open("")}
        save={(expectedVersion) => request(UPDATE, { id, input: { ...draft.edits, expectedVersion } })}
      >
        <TextField label="Name" {...draft.bind("name")} />
      </EditForm>
    </>
  );
}

/** `open` shows another person, as after a merge, or with an empty id nobody. */
export function PersonDrawer({ id, open }: { id: string; open: (id: string) => void }) {
  const request = useRequest();
  const loaded = useData(GET, { id });
  const person = loaded.data?.person;
  const close = () => open("");
  const actions = person && (
    <>
      <EraseButton identity={person.identities[0]} />
      <ConfirmDelete what="person" run={() => request(DELETE, { id }).then(close)}>
        <p>
          {formatCount(person.identities.length, "identity", "identities")} and{" "}
          {formatCount(person.roles.length, "role")} go with them. Their messages stay.
        </p>
      </ConfirmDelete>
    </>
  );
  return (
    <Dialog drawer title={person ? personTitle(person) : "Person"} actions={actions} onClose={close}>
      <Await loaded={loaded}>
        {({ person }) => (person ? <PersonForm person={person} open={open} /> : <Missing what="person" />)}
      </Await>
    </Dialog>
  );
}
