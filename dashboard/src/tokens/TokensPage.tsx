import { KeyRound } from "lucide-react";
import { use, useState } from "react";
import { graphql, type Schema } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { ViewerContext } from "../api/viewer";
import { PAGE_INFO } from "../domain/fragments";
import { TermBadge } from "../domain/names";
import { AgentField } from "../domain/pickers";
import { TOKEN_ROLES } from "../domain/vocabulary";
import { AddButton } from "../forms/AddButton";
import { ConfirmDelete } from "../forms/ConfirmDelete";
import { ChoiceField, OptionalSelectField, TextField } from "../forms/fields";
import { SecretDialog } from "../forms/SecretDialog";
import { Badge, Callout, clock, DateTime, Time } from "../ui/display";
import { ListPage } from "../ui/ListPage";
import { Empty } from "../ui/states";

const TOKENS = graphql(
  `
    query Tokens($search: String, $after: String, $orderBy: ConfigurationOrder) {
      page: tokens(filter: { search: $search }, after: $after, orderBy: $orderBy) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          name
          role
          channelType
          createdAt
          expiresAt
          lastUsedAt
          agentGroup {
            slug
          }
        }
      }
    }
  `,
  [PAGE_INFO],
);
const CREATE = graphql(`
  mutation CreateToken($input: CreateTokenInput!) {
    createToken(input: $input) {
      secret
    }
  }
`);
const REVOKE = graphql(`
  mutation RevokeToken($id: ID!) {
    revokeToken(id: $id)
  }
`);

const LIFETIME_DAYS = {
  7: { label: "In 7 days" },
  30: { label: "In 30 days" },
  90: { label: "In 90 days" },
  365: { label: "In a year" },
};

const NEW_TOKEN = {
  lifetimeDays: null as string | null,
  name: null as string | null,
  role: "VIEWER" as Schema<"TokenRole">,
  agent: "",
  channelType: null as string | null,
};

function NewToken() {
  const request = useRequest();
  const [secret, setSecret] = useState<string>();
  const forget = () => setSecret(undefined);
  async function create({ name, role, agent, channelType, lifetimeDays }: typeof NEW_TOKEN) {
    const scope = role === "AGENT" ? { agent } : role === "CHANNEL" ? { channelType } : {};
    const expiresAt = lifetimeDays && new Date(Date.now() + Number(lifetimeDays) * 86_400_000).toISOString();
    setSecret((await request(CREATE, { input: { name: name ?? "", role, expiresAt, ...scope } })).createToken.secret);
  }
  return (
    <>
      <AddButton primary title="New token" verb="Create token" initial={NEW_TOKEN} run={create}>
        {({ bind, values }) => (
          <>
            <TextField label="Name" required hint="The audit log shows it beside each change." {...bind("name")} />
            <ChoiceField label="Role" options={TOKEN_ROLES} {...bind("role")} />
            <OptionalSelectField<string>
              label="Expires"
              none="Never"
              options={LIFETIME_DAYS}
              {...bind("lifetimeDays")}
            />
            {values.role === "AGENT" && <AgentField label="For the agent" required {...bind("agent")} />}
            {values.role === "CHANNEL" && (
              <TextField label="For the platform" required placeholder="telegram" {...bind("channelType")} />
            )}
          </>
        )}
      </AddButton>
      {secret && (
        <SecretDialog title="Copy the token now" what="the token" secret={secret} onClose={forget}>
          Only its hash is stored, so it cannot be shown again.
        </SecretDialog>
      )}
    </>
  );
}

export default function TokensPage() {
  const viewer = use(ViewerContext);
  const now = clock.useValue();
  const request = useRequest();
  return (
    <ListPage
      title="Tokens"
      summary="Access to the API, for people, agents and channels"
      actions={<NewToken />}
      query={TOKENS}
      empty={
        <Empty icon={KeyRound} title="No tokens yet">
          The server's own admin token is not listed. Make one for each worker, bridge and viewer.
        </Empty>
      }
      columns={[
        { title: "Name", sortField: "NAME", kind: "fluid", cell: (token) => <b className="truncate">{token.name}</b> },
        {
          title: "Role",
          cell: ({ role, expiresAt }) =>
            expiresAt && Date.parse(expiresAt) <= now ? (
              <Badge tone="bad">Expired</Badge>
            ) : (
              <TermBadge term={TOKEN_ROLES[role]} />
            ),
        },
        {
          title: "Limited to",
          kind: "fluid detail",
          cell: (token) => <span className="truncate">{token.agentGroup?.slug ?? token.channelType}</span>,
        },
        {
          title: "Created",
          kind: "detail",
          sortField: "CREATED_AT",
          cell: ({ createdAt }) => <DateTime at={createdAt} />,
        },
        {
          title: "Expires",
          kind: "detail",
          cell: ({ expiresAt }) => (expiresAt ? <DateTime at={expiresAt} /> : <span className="muted">Never</span>),
        },
        {
          title: "Last used",
          kind: "detail",
          cell: ({ lastUsedAt }) => (lastUsedAt ? <Time at={lastUsedAt} /> : <span className="muted">No record</span>),
        },
        {
          title: "Actions",
          kind: "actions",
          cell: ({ id, name }) => (
            <ConfirmDelete what="token" verb="Revoke" isIrreversible run={() => request(REVOKE, { id })}>
              <p>Whatever uses “{name}” loses its access at once. This cannot be undone.</p>
              {viewer.name === `token:${name}` && (
                <Callout tone="bad">
                  You are signed in with this token, or with one of the same name. Revoking yours signs you out.
                </Callout>
              )}
            </ConfirmDelete>
          ),
        },
      ]}
    />
  );
}
