import { Eraser } from "lucide-react";
import { useState } from "react";
import { graphql } from "../api/graphql";
import { useAction, useRequest, type Requester } from "../api/hooks";
import { TextField } from "../forms/fields";
import { Form } from "../forms/Form";
import { Button, DialogButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Callout } from "../ui/display";
import { formatCount, formatList } from "../ui/format";
import { toast } from "../ui/Toasts";

const ERASE = graphql(`
  mutation ErasePerson($identity: String!) {
    erasePerson(identity: $identity) {
      messageCount
      pendingSessionCount
      quarantinedFiles
    }
  }
`);

const FIND_PERSON = graphql(`
  query FindPerson($identity: String!) {
    person(identity: $identity) {
      name
      identities
    }
  }
`);

const COUNT_MESSAGES = graphql(`
  query CountMessagesOfSender($sender: String!) {
    messages(first: 0, filter: { sender: $sender }) {
      totalCount
    }
  }
`);

async function previewErasure(request: Requester, identity: string) {
  const { person } = await request(FIND_PERSON, { identity });
  const identities = person?.identities ?? [identity];
  let messageCount = 0;
  for (const sender of identities) messageCount += (await request(COUNT_MESSAGES, { sender })).messages.totalCount;
  return { identity, name: person?.name, identities, messageCount };
}

function EraseDialog({ initialIdentity, onClose }: { initialIdentity: string | null; onClose: () => void }) {
  const request = useRequest();
  const [identity, setIdentity] = useState(initialIdentity);
  const [loadedPreview, setPreview] = useState<Awaited<ReturnType<typeof previewErasure>>>();
  const { isBusy, error, execute } = useAction();
  const preview = loadedPreview?.identity === identity ? loadedPreview : undefined;

  async function submit() {
    if (!preview) return setPreview(await previewErasure(request, identity ?? ""));
    const { messageCount, pendingSessionCount, quarantinedFiles } = (
      await request(ERASE, { identity: preview.identity })
    ).erasePerson;
    if (messageCount > 0) toast(`Erased ${formatCount(messageCount, "message")}`);
    else toast(`No message of ${preview.identity} was stored, so none was erased.`, "warn");
    if (pendingSessionCount > 0)
      toast(`The files of ${formatCount(pendingSessionCount, "session")} stay until their runner erases them.`, "warn");
    if (quarantinedFiles.length > 0)
      toast(`Review ${formatCount(quarantinedFiles.length, "memory file")} under Needs attention.`, "warn");
    onClose();
  }

  // Erase is not in the position of Continue, so that no repeated click or key reaches it.
  const actions = (
    <>
      {preview && (
        <Callout tone={preview.messageCount > 0 ? "bad" : "warn"} role="alert">
          <strong>
            {preview.messageCount > 0
              ? `This permanently erases ${formatCount(preview.messageCount, "message")} of ${preview.name ? `${preview.name}: ` : ""}${formatList(preview.identities)}.`
              : `No message of ${formatList(preview.identities)} is stored. Check the spelling.`}
          </strong>
          {preview.messageCount === 0 && "Quotations of them and their failed events would still be erased."}
          <div>
            <Button kind="danger" disabled={isBusy} onClick={() => execute(submit)}>
              Erase
            </Button>
          </div>
        </Callout>
      )}
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" kind="primary" disabled={isBusy || !!preview}>
        Continue
      </Button>
    </>
  );
  return (
    <Dialog title="Erase a person's messages?" onClose={onClose}>
      <Form onSubmit={() => execute(submit)} error={error} actions={actions}>
        <p>
          All that they wrote is deleted permanently, also under their linked identities, and so are the agents'
          replies, notes and schedules that came of it. A memory file that may hold other people's data too is
          quarantined for you to review. Their roles stay.
        </p>
        <TextField
          label="Identity"
          name="identity"
          required
          placeholder="tg:42"
          value={identity}
          onChange={setIdentity}
        />
      </Form>
    </Dialog>
  );
}

/** The identity can be typed, since most people who ask for an erasure have no role, and so are not listed. */
export function EraseButton({ identity = null }: { identity?: string | null }) {
  return (
    <DialogButton icon={Eraser} dialog={(close) => <EraseDialog initialIdentity={identity} onClose={close} />}>
      Erase messages
    </DialogButton>
  );
}
