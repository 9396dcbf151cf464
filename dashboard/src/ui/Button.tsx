import { Check, Copy, type LucideIcon } from "lucide-react";
import { useState, type ComponentProps, type ReactNode } from "react";
import { Link } from "wouter";
import { AdminOnly } from "../api/viewer";
import { useImmediateAction } from "../changes/undo";
import { useGuardedClick } from "./GuardedRow";

interface Look {
  kind?: "plain" | "primary" | "danger" | "quiet";
  icon?: LucideIcon;
}

type Props = Look & ComponentProps<"button">;

export function Button({ kind = "plain", icon: Icon, className = "", children, ...rest }: Props) {
  return (
    <button type="button" className={`button ${kind} ${className}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return <Button kind="quiet" className="icon-only" aria-label={label} title={label} {...rest} />;
}

export function LinkButton({
  kind = "plain",
  icon: Icon,
  children,
  ...link
}: Look & { href: string; state?: unknown; onClick?: () => void; children: ReactNode }) {
  return (
    <Link {...link} className={`button ${kind}`}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}

/** A button, for admins only, that changes something at once. A toast reports the result. */
export function ActionButton({ run, done, ...rest }: Props & { run: () => Promise<unknown>; done: string }) {
  const { isBusy, start } = useImmediateAction();
  const click = useGuardedClick(() => start(run, done));
  return (
    <AdminOnly>
      <Button disabled={isBusy} {...click} {...rest} />
    </AdminOnly>
  );
}

/** A button, for admins only, that opens the dialog which `dialog` renders. */
export function DialogButton({
  dialog,
  label,
  ...rest
}: Props & { dialog: (close: () => void) => ReactNode; label?: string }) {
  const [open, setOpen] = useState(false);
  const click = useGuardedClick(() => setOpen(true));
  return (
    <AdminOnly>
      {label && rest.icon ? (
        <IconButton {...rest} icon={rest.icon} label={label} {...click} />
      ) : (
        <Button {...click} {...rest} />
      )}
      {open && dialog(() => setOpen(false))}
    </AdminOnly>
  );
}

export function Copyable({ text, what }: { text: string; what: string }) {
  const [copied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <div className="row code-block">
      <pre className="grow">{text}</pre>
      {/* Browsers keep the clipboard from pages on plain HTTP. */}
      {isSecureContext && <IconButton icon={copied ? Check : Copy} label={`Copy ${what}`} onClick={copy} />}
    </div>
  );
}
