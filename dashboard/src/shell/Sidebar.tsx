import { LogOut, Search, SunMoon } from "lucide-react";
import { use } from "react";
import { Link, useLocation } from "wouter";
import { connection } from "../api/client";
import { signOut } from "../api/credentials";
import { ViewerContext } from "../api/viewer";
import { clearDrafts } from "../forms/storage";
import { Button, IconButton } from "../ui/Button";
import { Badge } from "../ui/display";
import { formatNumber } from "../ui/format";
import { Brand } from "./Brand";
import { isAt, pagesFor } from "./pages";
import { switchTheme } from "./theme";

interface Props {
  waiting: number;
  onJump: () => void;
  onNavigate?: () => void;
}

export function Sidebar({ waiting, onJump, onNavigate }: Props) {
  const [path] = useLocation();
  const { name, isAdmin } = use(ViewerContext);
  const state = connection.useValue();
  return (
    <aside className="sidebar" aria-label="Sidebar">
      <Brand />
      <Button className="jump" icon={Search} onClick={onJump}>
        <span className="grow">Jump to…</span>
        <kbd>{navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl"} K</kbd>
      </Button>
      <nav aria-label="Pages">
        {[...Map.groupBy(pagesFor(isAdmin), (page) => page.group)].map(([group, pages]) => (
          <div key={group}>
            {group && <h2>{group}</h2>}
            {pages.map(({ title, href, icon: Icon }) => (
              <Link
                key={href}
                href={href}
                className="nav-link"
                aria-current={isAt(path, href) ? "page" : undefined}
                onClick={onNavigate}
              >
                <Icon />
                {title}
                {href === "/attention" && waiting > 0 && <Badge tone="warn">{formatNumber(waiting)}</Badge>}
              </Link>
            ))}
          </div>
        ))}
      </nav>
      <footer className="row">
        <span className="row grow muted">
          <span
            className="dot"
            data-tone={state === "live" ? "good" : "warn"}
            role="img"
            aria-label={state}
            title={state}
          />
          <span className="truncate">{name}</span>
          {!isAdmin && <Badge>Read-only</Badge>}
        </span>
        <IconButton icon={SunMoon} label="Switch theme" onClick={switchTheme} />
        <IconButton icon={LogOut} label="Sign out" onClick={() => (clearDrafts(), signOut())} />
      </footer>
    </aside>
  );
}
