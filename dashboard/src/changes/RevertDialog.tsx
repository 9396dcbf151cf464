import { useState } from "react";
import { graphql, type ResultOf } from "../api/graphql";
import { useAsync, useRequest } from "../api/hooks";
import { FormDialog } from "../forms/FormDialog";
import { FINDING } from "../isolation/finding";
import { Findings } from "../isolation/Findings";
import { Badge, Callout } from "../ui/display";
import { formatCount, formatNumber, humanize } from "../ui/format";
import { Loading } from "../ui/states";
import { REPLAY, Replay } from "./Replay";
import { revisionToRevert } from "./undo";

const REVERT = graphql(`
  mutation Revert($revision: Int!, $dryRun: Boolean, $digest: String) {
    plan: revertChanges(fromRevision: $revision, dryRun: $dryRun, expectedDigest: $digest, cascade: true) {
      digest
      unrecoverable
      deletedSessions
      deletedDeliveries
      totals {
        count
      }
      changes(creations: 20) {
        action
        kind
        name
        fields {
          name
          before
          after
        }
      }
    }
  }
`);

const REVERT_EFFECTS = graphql(
  `
    mutation RevertEffects($revision: Int!) {
      plan: revertChanges(fromRevision: $revision, dryRun: true, cascade: true) {
        effects {
          findingsAdded(first: 3) {
            totalCount
            nodes {
              ...Found
            }
          }
          replay {
            ...ReplayReport
          }
        }
      }
    }
  `,
  [FINDING, REPLAY],
);

const MAX_LISTED_CHANGES = 20;
const ACTIONS = { CREATE: ["Restore", "good"], UPDATE: ["Change", "accent"], DELETE: ["Delete", "bad"] } as const;

function Plan({ plan }: { plan: ResultOf<typeof REVERT>["plan"] }) {
  const listed = plan.changes.slice(0, MAX_LISTED_CHANGES);
  const unlistedCount = plan.totals.reduce((sum, { count }) => sum + count, 0) - listed.length;
  return (
    <>
      {listed.length === 0 && <p>A revert would change nothing.</p>}
      <ul className="stack tight">
        {listed.map(({ action, kind, name, fields }, index) => (
          <li key={index} className="code-block field">
            <div className="row">
              <Badge tone={ACTIONS[action][1]}>{ACTIONS[action][0]}</Badge>
              <b className="truncate">
                {humanize(kind)} {name}
              </b>
            </div>
            {action === "UPDATE" &&
              fields.map(({ name, before, after }) => (
                <span key={name} className="hint clamp">
                  {humanize(name)}: {before ?? "default"} → {after ?? "default"}
                </span>
              ))}
          </li>
        ))}
        {unlistedCount > 0 && <li className="hint">And {formatNumber(unlistedCount)} more.</li>}
      </ul>
      {plan.deletedSessions > 0 && (
        <Callout tone="bad">
          This permanently deletes {formatCount(plan.deletedSessions, "session")} with{" "}
          {formatCount(plan.deletedDeliveries, "message")}.
        </Callout>
      )}
      {plan.unrecoverable.map((sentence) => (
        <Callout key={sentence} tone="warn">
          {sentence}
        </Callout>
      ))}
    </>
  );
}

function Effects({ revision }: { revision: number }) {
  const request = useRequest();
  const { data, error } = useAsync(async () => (await request(REVERT_EFFECTS, { revision })).plan.effects, revision);
  return (
    <>
      {data && <Findings findings={data.findingsAdded} />}
      <Replay loaded={{ data: data?.replay, error }} />
    </>
  );
}

function RevertForm({ revision }: { revision: number }) {
  const request = useRequest();
  const [failureCount, setFailureCount] = useState(0);
  const loadPlan = async () => (await request(REVERT, { revision, dryRun: true })).plan;
  const { data: plan, error } = useAsync(loadPlan, [revision, failureCount]);

  // After a failure the plan may have changed, so it is loaded again.
  const revert = () =>
    request(REVERT, { revision, digest: plan?.digest }).catch((thrown: Error) => {
      setFailureCount(failureCount + 1);
      throw thrown;
    });

  return (
    <FormDialog
      title="Revert this change?"
      verb="Revert"
      done="Reverted"
      danger={!!plan?.deletedSessions}
      disabled={!plan?.changes.length}
      run={revert}
      onClose={() => revisionToRevert.set(undefined)}
    >
      {plan ? <Plan plan={plan} /> : error ? <Callout tone="bad">{error.message}</Callout> : <Loading />}
      {!!plan?.changes.length && <Effects revision={revision} />}
    </FormDialog>
  );
}

/** Shows the plan for reverting the change set in `revisionToRevert`, and applies it. */
export function RevertDialog() {
  const revision = revisionToRevert.useValue();
  return revision !== undefined && <RevertForm key={revision} revision={revision} />;
}
