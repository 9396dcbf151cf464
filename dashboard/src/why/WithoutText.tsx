import { RefreshCw } from "lucide-react";
import { useState } from "react";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { DECISION } from "../domain/fragments";
import { Button, LinkButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Callout } from "../ui/display";
import { Await } from "../ui/states";
import { Explanation } from "./Explanation";
import { trialPath, type Trial } from "./trial";

const EXPLAIN_AGAIN = graphql(
  `
    query ExplainAgain($id: ID!) {
      explainMessage(id: $id) {
        now {
          outcome
          reason
          decisions {
            ...Verdict
          }
        }
      }
    }
  `,
  [DECISION],
);

function VerdictDialog({ id, message, onClose }: { id: string; message: Trial; onClose: () => void }) {
  const loaded = useData(EXPLAIN_AGAIN, { id });
  const chat = { jid: message.chat, account: message.account ?? "" };
  return (
    <Dialog title="What would happen now?" onClose={onClose}>
      <Await loaded={loaded}>
        {({ explainMessage: { now } }) =>
          now ? (
            <Explanation preview result={now} chat={chat} sender={message.sender} />
          ) : (
            <Callout>
              <strong>Unknown</strong>
              <p>The verdict depends on the text, which was not kept or is hidden from you.</p>
              <div>
                <LinkButton href={trialPath(message)}>Try a text</LinkButton>
              </div>
            </Callout>
          )
        }
      </Await>
    </Dialog>
  );
}

/** Shows the current verdicts on a message whose text was not kept or is hidden, if they do not depend on it. */
export function WithoutText({ id, message }: { id: string; message: Trial }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <Button icon={RefreshCw} onClick={() => setIsOpen(true)}>
        What would happen now?
      </Button>
      {isOpen && <VerdictDialog id={id} message={message} onClose={() => setIsOpen(false)} />}
    </>
  );
}
