import { CircleAlert, CircleCheck, Info, TriangleAlert, type LucideIcon } from "lucide-react";
import { Fragment, useId, type ReactNode } from "react";
import { createStore } from "../api/store";
import { formatDateTime, formatDuration } from "./format";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad" | `level-${1 | 2 | 3}`;

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, title, children }: BadgeProps) {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {Icon && <Icon />}
      <span className="truncate">{children}</span>
    </span>
  );
}

const TONE_ICONS: Partial<Record<Tone, LucideIcon>> = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Callout({ tone = "neutral", role, children }: { tone?: Tone; role?: "alert"; children: ReactNode }) {
  const Icon = TONE_ICONS[tone] ?? Info;
  return (
    <div className="callout" data-tone={tone} role={role}>
      <Icon />
      <div className="stack">{children}</div>
    </div>
  );
}

interface CardProps {
  title: string;
  hint?: ReactNode;
  actions?: ReactNode;
  /** For a table or a list, which brings its own padding. */
  flush?: boolean;
  children: ReactNode;
}

export function Card({ title, hint, actions, flush, children }: CardProps) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header>
        <div className="grow">
          <h2 id={id}>{title}</h2>
          {hint && <p className="hint">{hint}</p>}
        </div>
        {actions}
      </header>
      {flush ? children : <div className="card-body stack">{children}</div>}
    </section>
  );
}

/** Labelled values. Those that are empty are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

export const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 5000);

export function Time({ at }: { at: string }) {
  const date = new Date(at);
  const seconds = (clock.useValue() - date.getTime()) / 1000;
  const distance = formatDuration(Math.abs(seconds));
  return (
    <time className="muted" dateTime={at} title={date.toLocaleString()}>
      {Math.abs(seconds) < 60 ? "now" : seconds > 0 ? `${distance} ago` : `in ${distance}`}
    </time>
  );
}

export function DateTime({ at }: { at: string }) {
  return (
    <time className="muted" dateTime={at} title={new Date(at).toLocaleString()}>
      {formatDateTime(at)}
    </time>
  );
}
