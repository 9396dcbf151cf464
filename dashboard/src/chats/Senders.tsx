import { graphql, type Schema } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { PAGE_INFO } from "../domain/fragments";
import { getPlatform, TermBadge } from "../domain/names";
import type { Term } from "../domain/vocabulary";
import { AddButton } from "../forms/AddButton";
import { ChoiceField, TextField } from "../forms/fields";
import { Removable } from "../forms/Removable";
import { Card } from "../ui/display";
import { Pager, usePaging } from "../ui/paging";
import { Await } from "../ui/states";
import { chatArguments, SET_SENDER, type Chat } from "./chat";

const SENDERS = graphql(
  `
    query ChatSenders($chat: String!, $account: String, $after: String) {
      chat: messagingGroup(chat: $chat, account: $account) {
        senders(first: 10, after: $after) {
          totalCount
          pageInfo {
            ...Paging
          }
          nodes {
            sender
            standing
          }
        }
      }
    }
  `,
  [PAGE_INFO],
);

const STANDINGS: Record<Schema<"Standing">, Term> = {
  ADMITTED: { label: "Admitted", hint: "May write in this chat only, without shared memory.", tone: "good" },
  BLOCKED: { label: "Blocked", hint: "Their messages in this chat are dropped.", tone: "bad" },
};

export function Senders({ chat }: { chat: Chat }) {
  const request = useRequest();
  const paging = usePaging("senders", chat.id);
  const loaded = useData(SENDERS, { ...chatArguments(chat), after: paging.after });
  const set = (sender: string, standing: Schema<"Standing"> | null) =>
    request(SET_SENDER, { ...chatArguments(chat), sender, standing });
  const initial = { sender: `${getPlatform(chat.jid)}:` as string | null, standing: "ADMITTED" as Schema<"Standing"> };
  const add = (
    <AddButton
      title="Admit or block a sender"
      verb="Save"
      done="Saved"
      initial={initial}
      run={({ sender, standing }) => set(sender ?? "", standing)}
    >
      {({ bind }) => (
        <>
          <TextField label="Sender" required {...bind("sender")} />
          <ChoiceField label="In this chat" options={STANDINGS} {...bind("standing")} />
        </>
      )}
    </AddButton>
  );
  return (
    <Card title="Senders" actions={add}>
      <Await loaded={loaded}>
        {({ chat }) =>
          chat && (
            <>
              <Removable
                empty="Nobody has been admitted or blocked here."
                items={chat.senders.nodes.map(({ sender, standing }) => ({
                  label: sender,
                  content: (
                    <>
                      <span className="truncate">{sender}</span>
                      <TermBadge term={STANDINGS[standing]} />
                    </>
                  ),
                  remove: () => set(sender, null),
                }))}
              />
              <Pager paging={paging} page={chat.senders} />
            </>
          )
        }
      </Await>
    </Card>
  );
}
