import { graphql, type ResultOf } from "../api/graphql";
import { AGENT_REF } from "../domain/fragments";
import { MessageText } from "../domain/MessageText";
import { AgentLink, TermBadge } from "../domain/names";
import { paths } from "../domain/paths";
import { ANSWER_PROGRESS } from "../domain/vocabulary";
import { RunReport, TURN } from "../sessions/Turns";
import { LinkButton } from "../ui/Button";
import { Card } from "../ui/display";

export const ANSWER = graphql(
  `
    fragment AnswerRow on Answer {
      progress
      explanation
      session {
        id
        agentGroup {
          ...AgentRef
        }
      }
      turn {
        ...Run
      }
      replies {
        id
        text
        error
      }
    }
  `,
  [AGENT_REF, TURN],
);

export type Answer = ResultOf<typeof ANSWER>;

/** What each agent that woke has done about a message. */
export function Answers({ answers }: { answers: Answer[] }) {
  return (
    <Card flush title="Answers">
      <ul className="items">
        {answers.map(({ progress, explanation, session, turn, replies }) => (
          <li key={session.id} className="stack tight">
            <div className="row">
              <div className="row grow">
                <AgentLink agent={session.agentGroup} />
              </div>
              <TermBadge term={ANSWER_PROGRESS[progress]} />
            </div>
            <p>{explanation}</p>
            {turn && <RunReport turn={turn} />}
            {replies.map(({ id, text, error }) => (
              <div key={id} className="code-block">
                <MessageText text={text || null} className="clamp" />
                {error && <span className="hint error clamp">{error}</span>}
              </div>
            ))}
            {progress === "STUCK" && (
              <div className="row wrap">
                <LinkButton href="/attention">See what needs attention</LinkButton>
                <LinkButton href={paths.session(session.id)}>Open session</LinkButton>
              </div>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}
