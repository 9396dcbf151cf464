import { graphql, type Schema } from "../api/graphql";
import { Frozen, useData } from "../api/hooks";
import { FormPreview } from "../forms/Form";
import { FINDING } from "../isolation/finding";
import { Findings } from "../isolation/Findings";
import { Callout } from "../ui/display";
import { useDebounced } from "../ui/hooks";
import { REPLAY, Replay } from "./Replay";

const FINDINGS = graphql(
  `
    query DraftFindings($changes: [ChangeInput!]!) {
      previewChanges(changes: $changes) {
        findingsAdded(first: 3) {
          totalCount
          nodes {
            ...Found
          }
        }
      }
    }
  `,
  [FINDING],
);

const REPLAY_CHANGES = graphql(
  `
    query ReplayChanges($changes: [ChangeInput!]!) {
      previewChanges(changes: $changes) {
        replay {
          ...ReplayReport
        }
      }
    }
  `,
  [REPLAY],
);

type Change = Schema<"ChangeInput">;

/** The fields that routing does not read. */
const DESCRIPTIVE_FIELDS =
  "name description model tools timeZone streaming globalInstructions notices retentionDays".split(" ");

export const affectsRouting = (edits: object) => Object.keys(edits).some((key) => !DESCRIPTIVE_FIELDS.includes(key));

function ReplayQuery({ changes }: { changes: Change[] }) {
  const loaded = useData(REPLAY_CHANGES, { changes });
  return <Replay loaded={{ ...loaded, data: loaded.data?.previewChanges.replay }} />;
}

/** A replay can read a million messages, so it is not repeated at each refresh. */
export function ChangeReplay({ changes }: { changes: Change[] }) {
  return (
    <Frozen value>
      <ReplayQuery changes={changes} />
    </Frozen>
  );
}

/** The findings that saving `changes` would add, and their replay. Invalid changes have neither. */
export function ChangePreview({ changes }: { changes: Change[] | false }) {
  const debounced = useDebounced(changes, 300);
  const { data, error } = useData(FINDINGS, changes && debounced ? { changes: debounced } : null);
  const violation = error?.code === "POLICY_VIOLATION" && error.message;
  if (!debounced || (!data && !violation)) return null;
  return (
    <FormPreview>
      <section className="stack tight scrollable" aria-label="If you save this" aria-live="polite" tabIndex={0}>
        <h3 className="field-label">If you save this</h3>
        {violation && <Callout tone="bad">{violation}</Callout>}
        {data && <ChangeReplay changes={debounced} />}
        {data && <Findings findings={data.previewChanges.findingsAdded} />}
      </section>
    </FormPreview>
  );
}
