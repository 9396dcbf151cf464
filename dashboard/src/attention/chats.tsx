import { Link } from "wouter";
import { graphql } from "../api/graphql";
import { RequestError, useRequest } from "../api/hooks";
import { chatArguments, UPDATE_CHAT } from "../chats/chat";
import { ResumeButton } from "../chats/TakeOver";
import { ConnectButton } from "../connect/ConnectButton";
import { CHAT_REF, PAGE_INFO } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { ChatLink, chatTitle, Initial, Name } from "../domain/names";
import { paths } from "../domain/paths";
import { FormDialog } from "../forms/FormDialog";
import { ActionButton, DialogButton, LinkButton } from "../ui/Button";
import { Time } from "../ui/display";
import { formatCount } from "../ui/format";
import { toast } from "../ui/Toasts";
import { Queue } from "./Queue";

const APPROVALS = graphql(
  `
    query Approvals($after: String) {
      page: approvals(first: 10, after: $after) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          sender
          senderName
          createdAt
          messagingGroup {
            ...ChatRef
          }
          messages(first: 2) {
            totalCount
            nodes {
              id
              text
            }
          }
        }
      }
    }
  `,
  [PAGE_INFO, CHAT_REF],
);
const APPROVE = graphql(`
  mutation Approve($id: ID!) {
    approveSender(id: $id) {
      outcome
    }
  }
`);
const DENY = graphql(`
  mutation Deny($id: ID!) {
    denySender(id: $id)
  }
`);

function DenyButton({ id, sender }: { id: string; sender: string }) {
  const request = useRequest();
  const deny = () => request(DENY, { id }).then(() => toast("Blocked in that chat"));
  const confirm = (close: () => void) => (
    <FormDialog danger title={`Deny ${sender}?`} verb="Deny" run={deny} onClose={close}>
      <p>They are blocked in that chat, and what they wrote is deleted permanently.</p>
    </FormDialog>
  );
  return <DialogButton dialog={confirm}>Deny</DialogButton>;
}

export function Approvals() {
  const request = useRequest();
  async function approve(id: string) {
    const results = (await request(APPROVE, { id })).approveSender;
    const dropped = results.filter(({ outcome }) => outcome === "DROPPED").length;
    if (dropped > 0)
      throw new RequestError({ message: `Approved, but no agent accepted ${formatCount(dropped, "message")}.` });
  }
  return (
    <Queue
      title="Approvals"
      hint="Approving admits the sender to that chat only, without shared memory. Denying blocks them there and deletes what they wrote."
      query={APPROVALS}
      describe={({ sender, senderName, messagingGroup, messages, createdAt }) => (
        <>
          <Name
            icon={<Initial name={senderName ?? sender} />}
            title={senderName ?? sender}
            detail={`${senderName ? sender : "An unknown sender"} in ${chatTitle(messagingGroup)}`}
          />
          <div className="indented">
            {messages.nodes.map(({ id, text }) => (
              <MessageText key={id} text={text} className="clamp" />
            ))}
            <p className="hint">
              {formatCount(messages.totalCount, "message")} held · <Time at={createdAt} />
              {messages.nodes[0] && (
                <>
                  {" "}
                  · <Link href={paths.message(messages.nodes[0].id)}>Why?</Link>
                </>
              )}
            </p>
          </div>
        </>
      )}
      actions={({ id, sender }) => (
        <>
          <DenyButton id={id} sender={sender} />
          <ActionButton kind="primary" done="Approved, and their messages are routed" run={() => approve(id)}>
            Approve
          </ActionButton>
        </>
      )}
    />
  );
}

const UNWIRED = graphql(
  `
    query UnwiredChats($after: String) {
      page: messagingGroups(first: 10, after: $after, filter: { hasRoute: false, blocked: false }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...ChatRef
        }
      }
    }
  `,
  [PAGE_INFO, CHAT_REF],
);

export function UnwiredChats() {
  const request = useRequest();
  return (
    <Queue
      title="Unwired chats"
      hint="No agent receives these, so their messages are dropped."
      query={UNWIRED}
      describe={(chat) => <ChatLink chat={chat} />}
      actions={(chat) => (
        <>
          <ActionButton
            done="Blocked"
            run={() => request(UPDATE_CHAT, { ...chatArguments(chat), input: { blocked: true } })}
          >
            Block
          </ActionButton>
          <ConnectButton chat={chat} label="Wire this chat" />
        </>
      )}
    />
  );
}

const PAUSED = graphql(
  `
    query PausedChats($after: String) {
      page: messagingGroups(first: 10, after: $after, filter: { paused: true }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...ChatRef
          pauseReason
        }
      }
    }
  `,
  [PAGE_INFO, CHAT_REF],
);

export function PausedChats() {
  return (
    <Queue
      title="Waiting for a person"
      hint="These chats were taken over or escalated, so no agent answers in them."
      query={PAUSED}
      describe={(chat) => (
        <>
          <ChatLink chat={chat} />
          {chat.pauseReason && <span className="indented clamp">{chat.pauseReason}</span>}
        </>
      )}
      actions={(chat) => (
        <>
          <LinkButton href={paths.inbox(chat)}>Open</LinkButton>
          <ResumeButton chat={chat} />
        </>
      )}
    />
  );
}
