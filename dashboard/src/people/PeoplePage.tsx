import { Users } from "lucide-react";
import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { PAGE_INFO } from "../domain/fragments";
import { Initial, Name } from "../domain/names";
import { AddButton } from "../forms/AddButton";
import { ListField, TextField } from "../forms/fields";
import { Badge, DateTime } from "../ui/display";
import { useParam } from "../ui/hooks";
import { ListPage } from "../ui/ListPage";
import { Empty } from "../ui/states";
import { EraseButton } from "./EraseButton";
import { describeRole, PERSON, personTitle } from "./person";
import { PersonDrawer } from "./PersonDrawer";

const PEOPLE = graphql(
  `
    query People($search: String, $after: String, $orderBy: ConfigurationOrder) {
      page: people(filter: { search: $search }, after: $after, orderBy: $orderBy) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          createdAt
          ...PersonRow
        }
      }
    }
  `,
  [PAGE_INFO, PERSON],
);
const CREATE = graphql(`
  mutation CreatePerson($input: CreatePersonInput!) {
    createPerson(input: $input) {
      id
    }
  }
`);

export default function PeoplePage() {
  const request = useRequest();
  const [opened, open] = useParam("person");
  const add = (
    <AddButton
      primary
      title="New person"
      verb="Create person"
      done="Created"
      initial={{ name: null as string | null, identities: [] as string[] }}
      run={async (input) => open((await request(CREATE, { input })).createPerson.id)}
    >
      {({ bind }) => (
        <>
          <TextField label="Name" {...bind("name")} />
          <ListField
            label="Identities"
            ofAddresses
            placeholder="tg:42, slack:U01"
            hint="Their id on each platform. Roles and sender lists follow them across all."
            {...bind("identities")}
          />
        </>
      )}
    </AddButton>
  );
  return (
    <>
      <ListPage
        title="People"
        summary="Who the agents know, across platforms"
        actions={
          <>
            <EraseButton />
            {add}
          </>
        }
        query={PEOPLE}
        onOpen={({ id }) => open(id)}
        empty={
          <Empty icon={Users} title="Nobody yet">
            Give someone a role, and agents hear them without an approval.
          </Empty>
        }
        columns={[
          {
            title: "Person",
            sortField: "NAME",
            kind: "fluid",
            cell: (person) => (
              <div className="row">
                <button type="button" className="name-link" onClick={() => open(person.id)}>
                  <Name icon={<Initial name={personTitle(person)} />} title={personTitle(person)} />
                </button>
                {person.blocked && <Badge tone="bad">Blocked</Badge>}
              </div>
            ),
          },
          {
            title: "Identities",
            kind: "fluid detail",
            cell: (person) => <span className="truncate muted">{person.identities.join(", ")}</span>,
          },
          {
            title: "Roles",
            kind: "fluid",
            cell: (person) => <span className="truncate">{person.roles.map(describeRole).join(", ")}</span>,
          },
          {
            title: "Created",
            kind: "detail",
            sortField: "CREATED_AT",
            cell: ({ createdAt }) => <DateTime at={createdAt} />,
          },
        ]}
      />
      {opened && <PersonDrawer key={opened} id={opened} open={open} />}
    </>
  );
}
