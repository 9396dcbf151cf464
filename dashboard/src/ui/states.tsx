import { CloudAlert, SearchX, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { refresh } from "../api/client";
import type { Loaded } from "../api/hooks";
import { Button } from "./Button";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function NoMatch() {
  return (
    <Empty icon={SearchX} title="Nothing matches">
      Try fewer words, or clear the filters.
    </Empty>
  );
}

export function Missing({ what }: { what: string }) {
  return (
    <Empty icon={SearchX} title={`No such ${what}`}>
      It may have been deleted, or the link may be mistyped.
    </Empty>
  );
}

export function Loading() {
  return (
    <div className="loading" role="progressbar" aria-label="Loading">
      <span />
      <span />
      <span />
      <span />
    </div>
  );
}

export function Failed({
  message,
  retry = refresh,
  children,
}: {
  message: string;
  retry?: () => void;
  children?: ReactNode;
}) {
  const actions = (
    <div className="row">
      <Button onClick={retry}>Try again</Button>
      {children}
    </div>
  );
  return (
    <div role="alert">
      <Empty icon={CloudAlert} title="This could not be loaded" action={actions}>
        {message}
      </Empty>
    </div>
  );
}

/** Renders a query's data, or the reason why there is none yet. */
export function Await<Data>({ loaded, children }: { loaded: Loaded<Data>; children: (data: Data) => ReactNode }) {
  if (loaded.data) return children(loaded.data);
  return loaded.error ? <Failed message={loaded.error.message} /> : <Loading />;
}
