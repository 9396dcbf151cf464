import { SendHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { useAction } from "../api/hooks";
import { Button } from "../ui/Button";
import { Callout } from "../ui/display";
import type { Bound } from "../ui/filters";

interface Props extends Bound<string> {
  label: string;
  placeholder: string;
  canSend: boolean;
  send: () => Promise<unknown>;
  /** Shown beside the Send button. */
  children?: ReactNode;
}

/** A text area with a Send button. */
export function Composer({ label, placeholder, value, onChange, canSend, send, children }: Props) {
  const { isBusy, error, execute } = useAction();
  return (
    <form
      className="reply-box stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        if (canSend) execute(send);
      }}
    >
      {error && (
        <Callout tone="bad" role="alert">
          {error.message}
        </Callout>
      )}
      <textarea
        className="input"
        aria-label={label}
        placeholder={placeholder}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.form?.requestSubmit()
        }
      />
      <div className="row wrap end">
        {children}
        <Button type="submit" kind="primary" icon={SendHorizontal} disabled={isBusy || !canSend}>
          Send
        </Button>
      </div>
    </form>
  );
}

/** Returns what has been typed since `sent` was read from the same text area. */
export const removeSentText = (current: string, sent: string) =>
  current.startsWith(sent) ? current.slice(sent.length).trimStart() : current;
