import { RotateCcw } from "lucide-react";
import { graphql, type ResultOf } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { useTraffic } from "../api/live";
import { TakeOverButton } from "../chats/TakeOver";
import { ReplyBox } from "../conversation/ReplyBox";
import { REPLY_TARGET, useReplyTarget } from "../conversation/replyTarget";
import { AgentLink, ChatLink, TermBadge } from "../domain/names";
import { CLASSIFICATIONS, SESSION_MODES } from "../domain/vocabulary";
import { FormDialog } from "../forms/FormDialog";
import { DialogButton } from "../ui/Button";
import { Facts, Time } from "../ui/display";
import { Page } from "../ui/Page";
import { Await, Missing } from "../ui/states";
import { Conversation } from "./Conversation";
import { SESSION_ROW, sessionTitle } from "./session";
import { SessionState } from "./SessionsTable";
import { TURN, Turns } from "./Turns";

const SESSION = graphql(
  `
    query Session($id: ID!) {
      session(id: $id) {
        ...SessionRow
        createdAt
        heardStranger
        turns(first: 10) {
          nodes {
            ...Run
          }
        }
        history(first: 20) {
          nodes {
            __typename
            ... on Delivery {
              message {
                ...ReplyTarget
              }
            }
          }
        }
      }
    }
  `,
  [SESSION_ROW, TURN, REPLY_TARGET],
);
const RESET = graphql(`
  mutation ResetSession($id: ID!) {
    resetSession(id: $id) {
      id
    }
  }
`);

type Session = NonNullable<ResultOf<typeof SESSION>["session"]>;

function SessionView({ session }: { session: Session }) {
  const recent = session.history.nodes.flatMap((entry) => (entry.__typename === "Delivery" ? [entry.message] : []));
  const { target, select } = useReplyTarget(session.id, recent);
  const mode = SESSION_MODES[session.mode];
  return (
    <div className="with-panel">
      <section className="conversation" aria-label="Conversation">
        <div className="history" tabIndex={0}>
          <div className="stack">
            <Conversation id={session.id} onReply={(message) => select({ message })} />
          </div>
        </div>
        <ReplyBox draftName={session.id} target={target} sessionId={session.id} />
      </section>
      <section className="side-panel stack" aria-label="About this session" tabIndex={0}>
        <Facts
          facts={{
            Agent: <AgentLink agent={session.agentGroup} />,
            Chat: session.messagingGroup && <ChatLink chat={session.messagingGroup} />,
            Mode: <span title={mode.hint}>{mode.label}</span>,
            Key: session.label,
            Taint: (
              <TermBadge
                term={{ ...CLASSIFICATIONS[session.taint], hint: "It cannot write to a chat below this level." }}
              />
            ),
            "Shared memory": session.heardStranger
              ? "No: it has had an untrusted sender"
              : "Yes: all senders are trusted",
            Opened: <Time at={session.createdAt} />,
          }}
        />
        <div className="stack tight">
          <h2>Latest turns</h2>
          <Turns turns={session.turns.nodes} isWaiting={session.waiting} />
        </div>
      </section>
    </div>
  );
}

export function SessionPage({ id }: { id: string }) {
  const request = useRequest();
  const loaded = useData(SESSION, { id });
  const session = loaded.data?.session;
  useTraffic();
  const confirmReset = (close: () => void) => (
    <FormDialog title="Reset this session?" verb="Reset" danger onClose={close} run={() => request(RESET, { id })}>
      <p>It closes and keeps its history. The next message opens a fresh session, with no taint.</p>
    </FormDialog>
  );
  const actions = session && (
    <>
      {session.messagingGroup && <TakeOverButton chat={session.messagingGroup} />}
      {session.status === "ACTIVE" && (
        <DialogButton icon={RotateCcw} dialog={confirmReset}>
          Reset
        </DialogButton>
      )}
    </>
  );
  return (
    <Page
      title={session ? sessionTitle(session) : "Session"}
      parent={{ title: "Sessions", href: "/sessions" }}
      badges={session && <SessionState session={session} />}
      actions={actions}
    >
      <Await loaded={loaded}>
        {({ session }) => (session ? <SessionView key={session.id} session={session} /> : <Missing what="session" />)}
      </Await>
    </Page>
  );
}
