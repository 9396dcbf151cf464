import { ChevronRight } from "lucide-react";
import { useEffect, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { Badge } from "./display";
import { formatNumber } from "./format";

interface Props {
  title: string;
  summary?: string;
  parent?: { title: string; href: string };
  badges?: ReactNode;
  actions?: ReactNode;
  tabs?: { title: string; href: string; count?: number }[];
  toolbar?: ReactNode;

  children: ReactNode;
}

export function Page({ title, summary, parent, badges, actions, tabs, toolbar, children }: Props) {
  const [path] = useLocation();
  useEffect(() => {
    document.title = `${title} · Patchbay`;
  }, [title]);
  return (
    <>
      <header className="page-header">
        <div className="row heading">
          {parent && (
            <>
              <Link href={parent.href} className="muted">
                {parent.title}
              </Link>
              <ChevronRight className="muted" />
            </>
          )}
          <h1 className="truncate">{title}</h1>
          {badges}
          {summary && <p className="summary muted truncate wide-only">{summary}</p>}
        </div>
        {actions}
      </header>
      {tabs && (
        <nav className="tabs" aria-label="Sections">
          {tabs.map((tab) => (
            <Link
              key={tab.href}
              href={tab.href}
              className="tab"
              aria-current={tab.href.split("?")[0] === path ? "page" : undefined}
            >
              {tab.title}
              {!!tab.count && <Badge>{formatNumber(tab.count)}</Badge>}
            </Link>
          ))}
        </nav>
      )}
      {toolbar && <div className="toolbar">{toolbar}</div>}
      <div className="page-body" tabIndex={0}>
        {children}
      </div>
    </>
  );
}
