import { Link } from "wouter";
import { graphql, type ResultOf } from "../api/graphql";
import { RequestError, useRequest } from "../api/hooks";
import { AGENT_REF, PAGE_INFO } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { AgentName, chatAddress, Name, PlatformIcon } from "../domain/names";
import { paths } from "../domain/paths";
import { BLOCK_REASONS } from "../domain/vocabulary";
import { FormDialog } from "../forms/FormDialog";
import { RunReport, TURN } from "../sessions/Turns";
import { DialogButton } from "../ui/Button";
import { Time } from "../ui/display";
import { formatCount, formatList } from "../ui/format";
import { Queue } from "./Queue";
import { RecoveryActions } from "./RecoveryActions";

const DEAD_TURNS = graphql(
  `
    query DeadTurns($after: String) {
      page: turns(first: 10, after: $after, filter: { status: DEAD }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...Run
          deliveries {
            wake
            message {
              chat
              account
              sender
              senderName
            }
          }
          session {
            id
            agentGroup {
              ...AgentRef
            }
          }
        }
      }
    }
  `,
  [PAGE_INFO, TURN, AGENT_REF],
);
const REPLY = graphql(`
  fragment Unsent on OutboundMessage {
    id
    chat
    text
    error
    blockReason
    createdAt
    session {
      id
      agentGroup {
        name
      }
    }
  }
`);
const FAILED = graphql(
  `
    query FailedReplies($after: String) {
      page: outboundMessages(first: 10, after: $after, filter: { status: FAILED }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...Unsent
        }
      }
    }
  `,
  [PAGE_INFO, REPLY],
);
const BLOCKED = graphql(
  `
    query BlockedReplies($after: String) {
      page: outboundMessages(first: 10, after: $after, filter: { status: BLOCKED }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          ...Unsent
        }
      }
    }
  `,
  [PAGE_INFO, REPLY],
);
const RETRY_TURNS = graphql(`
  mutation RetryTurns($ids: [ID!]!) {
    done: retryTurns(ids: $ids) {
      id
    }
  }
`);
const DISCARD_TURNS = graphql(`
  mutation DiscardTurns($ids: [ID!]!) {
    done: discardTurns(ids: $ids) {
      id
    }
  }
`);
const RETRY_REPLIES = graphql(`
  mutation RetryReplies($ids: [ID!]!) {
    done: retryOutbound(ids: $ids) {
      id
      blockReason
    }
  }
`);
const DISCARD_REPLIES = graphql(`
  mutation DiscardReplies($ids: [ID!]!) {
    done: discardOutbound(ids: $ids) {
      id
    }
  }
`);
const RELEASE = graphql(`
  mutation ReleaseReplies($ids: [ID!]!) {
    releaseOutbound(ids: $ids) {
      id
      status
      blockReason
    }
  }
`);

type Reply = ResultOf<typeof REPLY>;

function Origin({ at, session }: { at: string; session: { id: string } | null }) {
  return (
    <p className="hint">
      <Time at={at} />
      {session && (
        <>
          {" "}
          · <Link href={paths.session(session.id)}>Open session</Link>
        </>
      )}
    </p>
  );
}

type DeadTurn = ResultOf<typeof DEAD_TURNS>["page"]["nodes"][number];

function describeTurn(turn: DeadTurn) {
  const messages = turn.deliveries.filter(({ wake }) => wake).map(({ message }) => message);
  const senders = new Set(messages.flatMap(({ sender, senderName }) => senderName ?? sender ?? []));
  const chats = new Set(messages.map(({ chat, account }) => chatAddress({ jid: chat, account })));
  return (
    <>
      <AgentName
        agent={turn.session.agentGroup}
        detail={`After ${formatCount(turn.attempt, "attempt")}${turn.exitCode === null ? "" : `, with exit status ${turn.exitCode}`}`}
      />
      <div className="indented">
        {messages.length > 0 && (
          <span className="clamp">
            {formatCount(messages.length, "message")}
            {senders.size > 0 && ` from ${formatList([...senders])}`} in {formatList([...chats])}
          </span>
        )}
        <RunReport turn={turn} />
        <Origin at={turn.finishedAt ?? turn.claimedAt} session={turn.session} />
      </div>
    </>
  );
}

export function DeadTurns() {
  const renderActions = (turns: DeadTurn[]) => (
    <RecoveryActions
      items={turns}
      describe={describeTurn}
      consequence="The messages stay unanswered."
      discard={DISCARD_TURNS}
      retry={RETRY_TURNS}
    />
  );
  return (
    <Queue
      title="Dead turns"
      hint="The agent failed on these permanently, so their messages have no answer."
      query={DEAD_TURNS}
      describe={describeTurn}
      actions={(turn) => renderActions([turn])}
      bulk={renderActions}
    />
  );
}

const describeReply = ({ chat, session, text, error, blockReason, createdAt }: Reply) => (
  <>
    <Name
      icon={<PlatformIcon address={chat} />}
      title={`To ${chat}`}
      detail={`From ${session?.agentGroup.name ?? "an operator"}`}
    />
    <div className="indented">
      <MessageText text={text} className="clamp" />
      <span className="hint error clamp">{blockReason ? BLOCK_REASONS[blockReason] : error}</span>
      <Origin at={createdAt} session={session} />
    </div>
  </>
);

const REPLY_RECOVERY = { describe: describeReply, consequence: "The reply is never sent.", discard: DISCARD_REPLIES };

export function FailedReplies() {
  const renderActions = (replies: Reply[]) => (
    <RecoveryActions items={replies} {...REPLY_RECOVERY} retry={RETRY_REPLIES} />
  );
  return (
    <Queue
      title="Failed replies"
      hint="The platform would not take these."
      query={FAILED}
      describe={describeReply}
      actions={(reply) => renderActions([reply])}
      bulk={renderActions}
    />
  );
}

/** Releasing can leak what the block protects, so the whole text is shown first, one reply at a time. */
function ReleaseButton({ reply }: { reply: Reply }) {
  const request = useRequest();
  async function release() {
    const [released] = (await request(RELEASE, { ids: [reply.id] })).releaseOutbound;
    if (released?.status !== "BLOCKED") return;
    const reason = released.blockReason ? BLOCK_REASONS[released.blockReason] : "";
    throw new RequestError({
      message: `Not sent: the reply has another block. ${reason} Release it again to send it anyway.`,
    });
  }
  const confirm = (close: () => void) => (
    <FormDialog
      danger
      title={`Send this to ${reply.chat} anyway?`}
      verb="Release"
      onClose={close}
      isIrreversible
      done="Queued for sending"
      run={release}
    >
      <p>{reply.blockReason && BLOCK_REASONS[reply.blockReason]}</p>
      <p className="code-block prose">{reply.text}</p>
    </FormDialog>
  );
  return <DialogButton dialog={confirm}>Release</DialogButton>;
}

export function BlockedReplies() {
  const discard = (replies: Reply[]) => <RecoveryActions items={replies} {...REPLY_RECOVERY} />;
  return (
    <Queue
      title="Blocked replies"
      hint="Patchbay kept these from going out."
      query={BLOCKED}
      describe={describeReply}
      actions={(reply) => (
        <>
          {discard([reply])}
          <ReleaseButton reply={reply} />
        </>
      )}
      bulk={discard}
    />
  );
}
