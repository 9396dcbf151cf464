import { graphql, type ResultOf } from "../api/graphql";
import { RequestError } from "../api/hooks";
import { getChannelType } from "../domain/addresses";
import type { ChatKey } from "../domain/paths";
import { Callout } from "../ui/display";
import { formatList } from "../ui/format";

export const CONNECTOR_ACCOUNTS = graphql(`
  query ConnectorAccounts {
    connectors {
      channelType
      account
      state
    }
  }
`);

export type Connector = ResultOf<typeof CONNECTOR_ACCOUNTS>["connectors"][number];

function listAccounts(chat: ChatKey, connectors: Connector[]) {
  const onPlatform = connectors.filter(({ channelType }) => channelType === getChannelType(chat.jid));
  const running = onPlatform.filter(({ state }) => state !== "STOPPED");
  return (running.length > 0 ? running : onPlatform).map(({ account }) => account);
}

/** Returns the account that was entered, or else that of the platform's only bot. */
export function chooseAccount(chat: ChatKey, connectors: Connector[]) {
  const accounts = listAccounts(chat, connectors);
  if (chat.account || accounts.includes("default")) return chat.account;
  if (accounts.length <= 1) return accounts[0] ?? "";
  throw new RequestError({
    message: `This platform has the bots ${formatList(accounts)}. Enter the account of the one that is in this chat.`,
    field: "account",
  });
}

/** Returns the accounts of the bots on the chat's platform, if the chat is on none of them. */
export function listOtherAccounts(chat: ChatKey, connectors: Connector[]) {
  const accounts = listAccounts(chat, connectors);
  return accounts.includes(chat.account || "default") ? [] : accounts;
}

export function AccountWarning({ chat, connectors }: { chat: ChatKey; connectors: Connector[] }) {
  const accounts = listOtherAccounts(chat, connectors);
  if (accounts.length === 0) return null;
  return (
    <Callout tone="warn">
      No connector has the account {chat.account || "default"}. Messages that arrive through {formatList(accounts)} do
      not use this wiring.
    </Callout>
  );
}
