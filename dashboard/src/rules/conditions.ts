import { graphql, type ResultOf } from "../api/graphql";

export const CONDITIONS = graphql(`
  fragment Conditions on RoutingRule {
    channelType
    account
    space
    senderRole
    sender
    isGroup
  }
`);

export type Conditions = ResultOf<typeof CONDITIONS>;

/** What a rule matches, as a phrase. */
export function describeRule({ channelType, account, space, senderRole, sender, isGroup }: Conditions) {
  if (isGroup === null && !(channelType || account || space || senderRole || sender)) return "Every other chat";
  return [
    isGroup === null ? "Chats" : isGroup ? "Groups" : "DMs",
    sender && `from ${sender}`,
    senderRole && `from role ${senderRole}`,
    channelType && `on ${channelType}`,
    space && `in ${space}`,
    account && `via ${account}`,
  ]
    .filter(Boolean)
    .join(" ");
}
