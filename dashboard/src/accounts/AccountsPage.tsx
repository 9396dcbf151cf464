import { Pencil, Plug } from "lucide-react";
import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { usePolling } from "../api/live";
import { ChangePreview } from "../changes/ChangePreview";
import { PAGE_INFO } from "../domain/fragments";
import { Name, PlatformIcon, TermBadge } from "../domain/names";
import { CLASSIFICATIONS } from "../domain/vocabulary";
import { AddButton } from "../forms/AddButton";
import { useDraft } from "../forms/draft";
import { EditForm } from "../forms/EditForm";
import { OptionalSelectField, TextField } from "../forms/fields";
import { DeleteButton } from "../isolation/DeleteButton";
import { DialogButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Card } from "../ui/display";
import { Page } from "../ui/Page";
import { Empty } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { Connectors } from "./Connectors";
import { PairButton } from "./PairButton";

const ACCOUNTS = graphql(
  `
    query Accounts($after: String) {
      page: channelAccounts(after: $after) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          version
          channelType
          account
          name
          classification
        }
      }
    }
  `,
  [PAGE_INFO],
);
const CREATE = graphql(`
  mutation CreateAccount($input: CreateChannelAccountInput!) {
    createChannelAccount(input: $input) {
      id
    }
  }
`);
const UPDATE = graphql(`
  mutation UpdateAccount($id: ID!, $input: UpdateChannelAccountInput!) {
    saved: updateChannelAccount(id: $id, input: $input) {
      version
    }
  }
`);
const DELETE = graphql(`
  mutation DeleteAccount($id: ID!) {
    deleteChannelAccount(id: $id)
  }
`);

const NEW_ACCOUNT = {
  channelType: null as string | null,
  account: null as string | null,
  classification: null as Schema<"Classification"> | null,
};
const LEVEL_FIELD = {
  label: "Classification",
  none: "None, so public",
  hint: "The level of its chats that set none.",
  options: CLASSIFICATIONS,
};

function EditAccount({
  account,
  onClose,
}: {
  account: ResultOf<typeof ACCOUNTS>["page"]["nodes"][number];
  onClose: () => void;
}) {
  const request = useRequest();
  const { id, version, name, classification } = account;
  const draft = useDraft(id, { name, classification }, version);
  return (
    <Dialog title={`${account.channelType} · ${account.account}`} onClose={onClose}>
      <EditForm
        draft={draft}
        onSaved={onClose}
        save={(expectedVersion) => request(UPDATE, { id, input: { ...draft.edits, expectedVersion } })}
      >
        <TextField label="Name" {...draft.bind("name")} />
        <OptionalSelectField {...LEVEL_FIELD} {...draft.bind("classification")} />
        <ChangePreview changes={draft.isDirty && [{ updateChannelAccount: { id, input: draft.edits } }]} />
      </EditForm>
    </Dialog>
  );
}

export default function AccountsPage() {
  // Whoever is here is likely waiting for a connector to come up.
  usePolling(3);
  const request = useRequest();
  const add = (
    <AddButton
      primary
      title="New account"
      verb="Create account"
      done="Created"
      initial={NEW_ACCOUNT}
      run={(input) => request(CREATE, { input: { ...input, channelType: input.channelType ?? "" } })}
    >
      {({ bind, values: { channelType, ...values } }) => (
        <>
          <TextField label="Platform" required placeholder="telegram" {...bind("channelType")} />
          <TextField label="Account" placeholder="default" {...bind("account")} />
          <OptionalSelectField {...LEVEL_FIELD} {...bind("classification")} />
          <ChangePreview changes={!!channelType && [{ createChannelAccount: { channelType, ...values } }]} />
        </>
      )}
    </AddButton>
  );
  return (
    <Page title="Accounts" summary="The bots through which chats reach Patchbay" actions={add}>
      <div className="padded stack">
        <Connectors />
        <Card
          flush
          title="Accounts"
          hint="An account can classify all the chats of one bot. It never holds the bot's secret."
        >
          <PagedTable
            query={ACCOUNTS}
            variables={{}}
            empty={
              <Empty icon={Plug} title="No account has settings">
                Connectors and chats work without any.
              </Empty>
            }
            columns={[
              {
                title: "Account",
                kind: "fluid",
                cell: ({ channelType, account, name }) => (
                  <Name
                    icon={<PlatformIcon address={`${channelType}:`} />}
                    title={name ?? account}
                    detail={`${channelType} · ${account}`}
                  />
                ),
              },
              {
                title: "Classification",
                cell: ({ classification }) => <TermBadge term={CLASSIFICATIONS[classification ?? "PUBLIC"]} />,
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (account) => (
                  <>
                    <PairButton channelType={account.channelType} account={account.account} />
                    <DialogButton
                      icon={Pencil}
                      label="Edit account"
                      dialog={(close) => <EditAccount account={account} onClose={close} />}
                    />
                    <DeleteButton
                      what="account"
                      change={{ deleteChannelAccount: account.id }}
                      run={() => request(DELETE, { id: account.id })}
                    >
                      Its chats stay, and keep the classification that they had from it.
                    </DeleteButton>
                  </>
                ),
              },
            ]}
          />
        </Card>
      </div>
    </Page>
  );
}
