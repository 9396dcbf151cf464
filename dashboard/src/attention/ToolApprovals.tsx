import { Link } from "wouter";
import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { PAGE_INFO } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { AgentName } from "../domain/names";
import { paths } from "../domain/paths";
import { SESSION_ROW, sessionTitle } from "../sessions/session";
import { ActionButton } from "../ui/Button";
import { Time } from "../ui/display";
import { Queue } from "./Queue";

const TOOL_APPROVALS = graphql(
  `
    query ToolApprovals($after: String) {
      page: toolApprovals(first: 10, after: $after, filter: { status: PENDING }) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          title
          detail
          expiresAt
          turn {
            session {
              ...SessionRow
            }
          }
        }
      }
    }
  `,
  [PAGE_INFO, SESSION_ROW],
);

const RESOLVE = graphql(`
  mutation ResolveToolApproval($id: ID!, $isApproved: Boolean!) {
    resolveToolApproval(id: $id, isApproved: $isApproved) {
      id
    }
  }
`);

export function ToolApprovals() {
  const request = useRequest();
  return (
    <Queue
      title="Tool approvals"
      hint="An agent waits to use a tool. An approval holds for this one call, and no answer is a denial."
      query={TOOL_APPROVALS}
      describe={({ title, detail, expiresAt, turn: { session } }) => (
        <>
          <AgentName agent={session.agentGroup} detail={`In ${sessionTitle(session)}`} />
          <div className="indented field">
            <MessageText text={title} />
            {detail && (
              <pre className="code-block stack scrollable" tabIndex={0}>
                {detail}
              </pre>
            )}
            <p className="hint">
              Expires <Time at={expiresAt} /> · <Link href={paths.session(session.id)}>Open session</Link>
            </p>
          </div>
        </>
      )}
      actions={({ id }) => (
        <>
          <ActionButton done="Denied" run={() => request(RESOLVE, { id, isApproved: false })}>
            Deny
          </ActionButton>
          <ActionButton kind="primary" done="Approved" run={() => request(RESOLVE, { id, isApproved: true })}>
            Approve
          </ActionButton>
        </>
      )}
    />
  );
}
