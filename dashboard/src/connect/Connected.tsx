import { CircleHelp } from "lucide-react";
import { useLocation } from "wouter";
import { chatAddress } from "../domain/names";
import { paths, type ChatKey } from "../domain/paths";
import { Form } from "../forms/Form";
import { Button, Copyable } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Callout } from "../ui/display";
import { AccountWarning, listOtherAccounts, type Connector } from "./accounts";

interface Props {
  chat: ChatKey;
  agent: string;
  connectors: Connector[];
  onClose: () => void;
}

/** The last step of connecting a chat. */
export function Connected({ chat, agent, connectors, onClose }: Props) {
  const hasOtherAccount = listOtherAccounts(chat, connectors).length > 0;
  const [, navigate] = useLocation();

  function tryMessage() {
    onClose();
    navigate(paths.why(chat), { state: { text: `@${agent} hello` } });
  }

  const actions = (
    <>
      <Button icon={CircleHelp} onClick={tryMessage}>
        Try a message
      </Button>
      <Button type="submit" kind="primary">
        Done
      </Button>
    </>
  );
  return (
    <Dialog title={hasOtherAccount ? "Wired, but not to a running bot" : "Connected"} onClose={onClose}>
      <Form onSubmit={onClose} actions={actions}>
        <AccountWarning chat={chat} connectors={connectors} />
        {!hasOtherAccount && (
          <Callout tone="good">
            {chatAddress(chat)} is wired to {agent}, from the next message on.
          </Callout>
        )}
        <p>If nothing answers for this agent yet, any command can:</p>
        <Copyable what="the command" text={`patchbay run --agent ${agent} -- COMMAND`} />
      </Form>
    </Dialog>
  );
}
