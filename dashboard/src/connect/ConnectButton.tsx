import { Plus } from "lucide-react";
import { createStore } from "../api/store";
import { AdminOnly } from "../api/viewer";
import type { ChatKey } from "../domain/paths";
import { Button } from "../ui/Button";
import ConnectDialog from "./ConnectDialog";

/** The ends that are already chosen when the flow opens. */
export interface Ends {
  chat?: ChatKey;
  agent?: string;
}

/** The flow lives in the shell, because what it saves often removes the button that opened it. */
const opened = createStore<Ends | undefined>(undefined);
export const openConnect = opened.set;

export function ConnectFlow() {
  const ends = opened.useValue();
  return ends && <ConnectDialog ends={ends} onClose={() => opened.set(undefined)} />;
}

export function ConnectButton({
  label = "Connect a chat",
  kind = "primary",
  ...ends
}: Ends & { label?: string; kind?: "primary" | "plain" }) {
  return (
    <AdminOnly>
      <Button kind={kind} icon={Plus} onClick={() => openConnect(ends)}>
        {label}
      </Button>
    </AdminOnly>
  );
}
