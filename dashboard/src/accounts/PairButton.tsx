import { KeyRound } from "lucide-react";
import { useState } from "react";
import { graphql, type ResultOf } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { AgentField } from "../domain/pickers";
import { DraftDialog } from "../forms/AddButton";
import { SecretDialog } from "../forms/SecretDialog";
import { DialogButton } from "../ui/Button";
import { Time } from "../ui/display";

const PAIR = graphql(`
  mutation CreatePairingCode($input: CreatePairingCodeInput!) {
    createPairingCode(input: $input) {
      code
      expiresAt
    }
  }
`);

export function PairButton({ channelType, account }: { channelType: string; account: string }) {
  const request = useRequest();
  const [issued, setIssued] = useState<ResultOf<typeof PAIR>["createPairingCode"]>();
  async function create({ agent }: { agent: string }) {
    setIssued((await request(PAIR, { input: { channelType, account, agent } })).createPairingCode);
  }
  const dialog = (close: () => void) => (
    <DraftDialog title="New pairing code" verb="Create code" initial={{ agent: "" }} run={create} onClose={close}>
      {({ bind }) => (
        <AgentField
          label="Agent"
          required
          hint="Whoever sends the code to the bot becomes an owner, and their chat is wired to this agent."
          {...bind("agent")}
        />
      )}
    </DraftDialog>
  );
  return (
    <>
      <DialogButton icon={KeyRound} label="New pairing code" dialog={dialog} />
      {issued && (
        <SecretDialog
          title="Send this code to the bot"
          what="the code"
          secret={issued.code}
          onClose={() => setIssued(undefined)}
        >
          It works once, and expires <Time at={issued.expiresAt} />. In a group, mention the bot in the same message.
        </SecretDialog>
      )}
    </>
  );
}
