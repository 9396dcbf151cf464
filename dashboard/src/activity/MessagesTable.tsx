import { Activity } from "lucide-react";
import { Link, useLocation } from "wouter";
import { graphql, type Schema } from "../api/graphql";
import { useTraffic } from "../api/live";
import { REPLY_TARGET } from "../conversation/replyTarget";
import { isFiltered } from "../domain/filters";
import { PAGE_INFO } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { ChatName, TermBadge } from "../domain/names";
import { paths } from "../domain/paths";
import { OUTCOMES, VERDICTS } from "../domain/vocabulary";
import { DateTime } from "../ui/display";
import { humanize } from "../ui/format";
import { Empty, NoMatch } from "../ui/states";
import { PagedTable } from "../ui/Table";

const MESSAGES = graphql(
  `
    query Messages($filter: MessageFilter, $after: String, $orderBy: EventOrder) {
      page: messages(filter: $filter, after: $after, orderBy: $orderBy) {
        pageInfo {
          ...Paging
        }
        nodes {
          ...ReplyTarget
          receivedAt
          outcome
          reason
          decisions {
            agent
            verdict
          }
        }
      }
    }
  `,
  [PAGE_INFO, REPLY_TARGET],
);

export function MessagesTable({ filter }: { filter: Schema<"MessageFilter"> }) {
  const [, navigate] = useLocation();
  useTraffic();
  return (
    <PagedTable
      query={MESSAGES}
      variables={{ filter }}
      onOpen={({ id }) => navigate(paths.message(id))}
      empty={
        isFiltered(filter, "chat", "account") ? (
          <NoMatch />
        ) : (
          <Empty icon={Activity} title="No messages yet">
            They show here as they arrive.
          </Empty>
        )
      }
      columns={[
        !filter.chat && {
          title: "Chat",
          kind: "fluid detail",
          cell: ({ messagingGroup, chat, account }) => <ChatName chat={messagingGroup ?? { jid: chat, account }} />,
        },
        {
          title: "Message",
          kind: "fluid",
          cell: ({ text, sender, senderName }) => (
            <>
              <MessageText text={text} className="truncate" />
              <small className="truncate muted">{senderName ?? sender}</small>
            </>
          ),
        },
        { title: "Outcome", cell: ({ outcome }) => <TermBadge term={OUTCOMES[outcome]} /> },
        {
          title: "Verdicts",
          kind: "fluid detail",
          cell: ({ decisions, reason }) => (
            <span className="truncate muted">
              {decisions.map(({ agent, verdict }) => `${agent}: ${VERDICTS[verdict].label.toLowerCase()}`).join(", ") ||
                (reason && humanize(reason))}
            </span>
          ),
        },
        {
          title: "When",
          kind: "detail",
          sortField: "CREATED_AT",
          cell: ({ receivedAt }) => <DateTime at={receivedAt} />,
        },
        {
          title: "Actions",
          kind: "actions",
          cell: (message) => (
            <Link href={paths.message(message.id)} className="link">
              Why?
            </Link>
          ),
        },
      ]}
    />
  );
}
