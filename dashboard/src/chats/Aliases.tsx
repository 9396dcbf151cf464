import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { chatAddress } from "../domain/names";
import { AddButton } from "../forms/AddButton";
import { TextField } from "../forms/fields";
import { Removable } from "../forms/Removable";
import { Card } from "../ui/display";
import { chatArguments, type Chat } from "./chat";

const ADD = graphql(`
  mutation AddAlias($chat: String!, $account: String, $alias: String!) {
    addChatAlias(chat: $chat, account: $account, alias: $alias) {
      id
    }
  }
`);
const REMOVE = graphql(`
  mutation RemoveAlias($chat: String!, $account: String) {
    removeChatAlias(alias: $chat, account: $account) {
      id
    }
  }
`);

export function Aliases({ chat }: { chat: Chat }) {
  const request = useRequest();
  const add = (
    <AddButton
      title="Add an address"
      verb="Add"
      done="Added"
      initial={{ alias: null as string | null }}
      run={({ alias }) => request(ADD, { ...chatArguments(chat), alias: alias ?? "" })}
    >
      {({ bind }) => (
        <TextField label="Address" required hint="Messages from it count as this chat's." {...bind("alias")} />
      )}
    </AddButton>
  );
  const aliases = chat.aliases.map((alias) => ({
    label: chatAddress(alias),
    remove: () => request(REMOVE, chatArguments(alias)),
  }));
  return (
    <Card title="Addresses" actions={add}>
      <Removable empty="" items={[{ label: chatAddress(chat) }, ...aliases]} />
    </Card>
  );
}
