import { Plus } from "lucide-react";
import { useLocation } from "wouter";
import { NewAgent } from "../agents/NewAgent";
import { ConnectButton } from "../connect/ConnectButton";
import { paths } from "../domain/paths";
import { DialogButton } from "../ui/Button";
import { Card } from "../ui/display";
import { Legend } from "./Legend";

export function Welcome() {
  const [, navigate] = useLocation();
  return (
    <div className="welcome stack">
      <h2>Route your first message</h2>
      <p className="muted">Patchbay decides which agent hears a chat, and carries the answer back.</p>
      <ol className="card items">
        <li className="row wrap">
          <div className="grow headline">
            <b>Talk to an agent here</b>
            <p className="hint">Its test chat needs no platform.</p>
          </div>
          <DialogButton
            icon={Plus}
            dialog={(close) => <NewAgent onClose={close} onCreated={(slug) => navigate(paths.testChat(slug))} />}
          >
            New agent
          </DialogButton>
        </li>
        <li className="row wrap">
          <div className="grow headline">
            <b>Connect a chat to an agent</b>
            <p className="hint">Any address will do for a trial, such as tg:123.</p>
          </div>
          <ConnectButton />
        </li>
        <li className="row">
          <div className="grow">
            <b>Try a message</b>
            <p className="hint">See who would hear it and why, then route it for real.</p>
          </div>
        </li>
        <li className="row">
          <div className="grow">
            <b>Let something answer</b>
            <p className="hint">
              <code>patchbay run</code> makes any command an agent, and <code>patchbay init</code> connects a real bot.
            </p>
          </div>
        </li>
      </ol>
      <Card title="You choose what chats share">
        <Legend />
      </Card>
    </div>
  );
}
