import { Square } from "lucide-react";
import { graphql, type ResultOf } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { TermBadge } from "../domain/names";
import { TURN_STATUSES } from "../domain/vocabulary";
import { FormDialog } from "../forms/FormDialog";
import { DialogButton } from "../ui/Button";
import { Time } from "../ui/display";
import { formatDuration, formatUsd } from "../ui/format";

export const TURN = graphql(`
  fragment Run on Turn {
    id
    status
    attempt
    claimedAt
    finishedAt
    error
    exitCode
    costUsd
    log
  }
`);

type Turn = ResultOf<typeof TURN>;

/** Why a run went wrong, and the end of its standard error. */
export function RunReport({ turn: { error, log } }: { turn: Turn }) {
  return (
    <>
      {error && <span className="hint error clamp">{error}</span>}
      {log && (
        <details>
          <summary className="hint">Standard error</summary>
          <pre className="code-block">{log}</pre>
        </details>
      )}
    </>
  );
}

const CANCEL = graphql(`
  mutation CancelTurn($id: ID!) {
    cancelTurn(id: $id) {
      id
    }
  }
`);

export function StopButton({ turnId }: { turnId: string }) {
  const request = useRequest();
  const confirm = (close: () => void) => (
    <FormDialog
      danger
      isIrreversible
      title="Stop this turn?"
      verb="Stop"
      done="Stopped"
      run={() => request(CANCEL, { id: turnId })}
      onClose={close}
    >
      <p>The agent's unsent replies are discarded, and the turn is not retried.</p>
    </FormDialog>
  );
  return (
    <DialogButton icon={Square} dialog={confirm}>
      Stop
    </DialogButton>
  );
}

/** `turns` is newest first. While the session `isWaiting`, a newest turn that has failed awaits a retry. */
export function Turns({ turns, isWaiting }: { turns: Turn[]; isWaiting: boolean }) {
  if (turns.length === 0) return <p className="muted">No worker has claimed one yet.</p>;
  return (
    <ol className="stack">
      {turns.map((turn, index) => (
        <li key={turn.id} className="field">
          <div className="row hint">
            <TermBadge term={TURN_STATUSES[turn.status]} />
            <span className="grow">
              {[
                turn.attempt > 1 && `try ${turn.attempt}`,
                turn.exitCode !== null && `exit ${turn.exitCode}`,
                turn.costUsd !== null && formatUsd(turn.costUsd),
                turn.finishedAt && formatDuration((Date.parse(turn.finishedAt) - Date.parse(turn.claimedAt)) / 1000),
              ]
                .filter(Boolean)
                .join(" · ")}
            </span>
            <Time at={turn.claimedAt} />
          </div>
          <RunReport turn={turn} />
          {(turn.status === "LEASED" || (turn.status === "FAILED" && index === 0 && isWaiting)) && (
            <div>
              <StopButton turnId={turn.id} />
            </div>
          )}
        </li>
      ))}
    </ol>
  );
}
