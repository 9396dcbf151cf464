import { MessagesSquare } from "lucide-react";
import { useLocation, useParams } from "wouter";
import { graphql, type Schema } from "../api/graphql";
import { ConnectButton } from "../connect/ConnectButton";
import { normalizeSearch } from "../domain/addresses";
import { CHAT_REF, PAGE_INFO } from "../domain/fragments";
import { ChatLink } from "../domain/names";
import { paths } from "../domain/paths";
import { SENDER_POLICIES } from "../domain/vocabulary";
import { DateTime } from "../ui/display";
import { SearchBox, Select } from "../ui/filters";
import { useParam } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Empty, NoMatch } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { CHAT_STATE } from "./chat";
import { ChatBadges } from "./ChatBadges";
import { ChatPage } from "./ChatPage";

const CHATS = graphql(
  `
    query Chats($filter: MessagingGroupFilter, $after: String, $orderBy: ConfigurationOrder) {
      page: messagingGroups(filter: $filter, after: $after, orderBy: $orderBy) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...ChatRef
          ...ChatState
          createdAt
          routingRule {
            enabled
            agentGroup {
              name
            }
          }
          senderPolicy
          wirings(first: 3) {
            totalCount
            nodes {
              agentGroup {
                name
              }
            }
          }
        }
      }
    }
  `,
  [PAGE_INFO, CHAT_REF, CHAT_STATE],
);

const VIEWS: Record<string, { label: string; filter?: Schema<"MessagingGroupFilter"> }> = {
  "": { label: "All chats" },
  wired: { label: "Wired", filter: { wired: true } },
  unwired: { label: "Not wired", filter: { wired: false } },
  paused: { label: "Taken over", filter: { paused: true } },
  blocked: { label: "Blocked", filter: { blocked: true } },
};

function ChatList() {
  const [, navigate] = useLocation();
  const [search, setSearch] = useParam("q");
  const [view, setView] = useParam("show");
  const toolbar = (
    <>
      <SearchBox label="Search chats" value={search} onChange={setSearch} />
      <Select aria-label="Show" options={VIEWS} value={view} onChange={setView} />
    </>
  );
  return (
    <Page
      title="Chats"
      summary="Groups, channels and direct messages on every platform"
      actions={<ConnectButton />}
      toolbar={toolbar}
    >
      <PagedTable
        query={CHATS}
        variables={{ filter: { search: normalizeSearch(search), ...VIEWS[view]?.filter } }}
        onOpen={(chat) => navigate(paths.chat(chat))}
        empty={
          search || view ? (
            <NoMatch />
          ) : (
            <Empty icon={MessagesSquare} title="No chats yet">
              A chat appears here when you connect it, or when someone addresses the bot in it.
            </Empty>
          )
        }
        columns={[
          { title: "Chat", sortField: "NAME", kind: "fluid", cell: (chat) => <ChatLink chat={chat} /> },
          {
            title: "Heard by",
            kind: "fluid",
            cell: ({ routingRule, wirings: { nodes, totalCount } }) => (
              <span className={totalCount > 0 ? "truncate" : "truncate muted"}>
                {nodes.map((wiring) => wiring.agentGroup.name).join(", ") ||
                  (routingRule
                    ? `${routingRule.agentGroup.name}, by a ${routingRule.enabled ? "" : "disabled "}rule`
                    : "Nobody")}
                {totalCount > nodes.length && ` +${totalCount - nodes.length}`}
              </span>
            ),
          },
          {
            title: "Who may speak",
            kind: "detail",
            cell: (chat) =>
              chat.wirings.totalCount > 0 ? SENDER_POLICIES[chat.senderPolicy].label : <span className="muted">–</span>,
          },
          {
            title: "State",
            kind: "detail",
            cell: (chat) => (
              <div className="row">
                <ChatBadges chat={chat} />
              </div>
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
    </Page>
  );
}

export default function ChatsPage() {
  const { tab } = useParams();
  const [jid] = useParam("chat");
  const [account] = useParam("account");
  return jid ? <ChatPage key={`${account} ${jid}`} address={{ jid, account }} tab={tab} /> : <ChatList />;
}
