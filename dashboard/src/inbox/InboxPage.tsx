import { Hand, Inbox } from "lucide-react";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { useTraffic } from "../api/live";
import { SearchFilter, useFilters } from "../domain/filters";
import { CHAT_REF, PAGE_INFO } from "../domain/fragments";
import { chatAddress, chatTitle, Name, PlatformIcon } from "../domain/names";
import { chatParams, type ChatKey } from "../domain/paths";
import { Segments } from "../ui/filters";
import { setParams, useDebounced, useParam } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Pager, usePaging } from "../ui/paging";
import { Await, Empty } from "../ui/states";
import { ChatConversation } from "./ChatConversation";

import "./inbox.css";

const CHATS = graphql(
  `
    query InboxChats($filter: MessagingGroupFilter, $after: String) {
      page: messagingGroups(
        first: 25
        filter: $filter
        after: $after
        orderBy: { field: UPDATED_AT, direction: DESC }
      ) {
        pageInfo {
          ...Paging
        }
        nodes {
          ...ChatRef
          paused
          pauseReason
        }
      }
    }
  `,
  [PAGE_INFO, CHAT_REF],
);

const VIEWS = { paused: { label: "Taken over" }, all: { label: "All chats" } };

function ChatList({ selected }: { selected: ChatKey }) {
  const [view, setView] = useParam("show");
  const search = useDebounced(useFilters().search);
  const filter = { search, paused: view === "all" || search ? null : true };
  const paging = usePaging("chats", filter);
  const loaded = useData(CHATS, { filter, after: paging.after });
  return (
    <section className="inbox-list stack tight" aria-label="Conversations">
      <SearchFilter label="Search all chats" />
      <Segments
        label="Show"
        options={VIEWS}
        value={filter.paused ? "paused" : "all"}
        onChange={(next) => (next === "all" ? setView(next) : setParams({ show: null, q: null }))}
      />
      <Await loaded={loaded}>
        {({ page }) => (
          <>
            {page.nodes.length === 0 && (
              <p className="hint">{filter.paused ? "No chat is escalated or taken over." : "No chat matches."}</p>
            )}
            <ul>
              {page.nodes.map((chat) => (
                <li key={chat.id}>
                  <button
                    type="button"
                    className="row"
                    aria-current={chatAddress(chat) === chatAddress(selected) || undefined}
                    onClick={() => setParams({ ...chatParams(chat), thread: null }, { replace: false })}
                  >
                    <Name
                      icon={<PlatformIcon address={chat.jid} />}
                      title={chatTitle(chat)}
                      detail={(chat.paused && chat.pauseReason) || chatAddress(chat)}
                    />
                    {chat.paused && <Hand role="img" aria-label="Taken over" />}
                  </button>
                </li>
              ))}
            </ul>
            <Pager paging={paging} page={page} />
          </>
        )}
      </Await>
    </section>
  );
}

export default function InboxPage() {
  const [jid] = useParam("chat");
  const [account] = useParam("account");
  useTraffic();
  return (
    <Page title="Inbox" summary="Conversations that a person has taken over, or that an agent has escalated">
      <div className="inbox" data-selected={!!jid}>
        <ChatList selected={{ jid, account }} />
        {jid ? (
          <ChatConversation key={`${account} ${jid}`} address={{ jid, account }} />
        ) : (
          <Empty icon={Inbox} title="Choose a conversation">
            Read both sides, reply on the agent's behalf, and hand the chat back.
          </Empty>
        )}
      </div>
    </Page>
  );
}
