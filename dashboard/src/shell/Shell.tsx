import { Menu, WifiOff } from "lucide-react";
import { useState } from "react";
import { Route, Switch, useLocation } from "wouter";
import { connection } from "../api/client";
import { useLiveUpdates } from "../api/live";
import { useIsAdmin } from "../api/viewer";
import { useAttention } from "../attention/summary";
import { RevertDialog } from "../changes/RevertDialog";
import { ConnectFlow } from "../connect/ConnectButton";
import RuleDrawer from "../rules/RuleDrawer";
import { useTestReplyDelivery } from "../testChat/delivery";
import { IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { useKeys, useParam } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Missing } from "../ui/states";
import { Toasts } from "../ui/Toasts";
import WiringDrawer from "../wirings/WiringDrawer";
import { Boundary } from "./Boundary";
import { Brand } from "./Brand";
import { pagesFor } from "./pages";
import { Palette } from "./Palette";
import { Sidebar } from "./Sidebar";

export function Shell() {
  const [overlay, setOverlay] = useState<"palette" | "menu">();
  const [path] = useLocation();
  const [wiring] = useParam("wiring");
  const [rule] = useParam("rule");
  const pages = pagesFor(useIsAdmin());
  const reconnecting = connection.useValue() === "reconnecting";
  const close = () => setOverlay(undefined);
  const attention = useAttention().data;
  useTestReplyDelivery(attention?.testReplyId);
  const sidebar = { waiting: attention?.total ?? 0, onJump: () => setOverlay("palette") };
  useLiveUpdates();
  useKeys((event) => {
    if (event.key !== "k" || !(event.metaKey || event.ctrlKey)) return;
    event.preventDefault();
    setOverlay("palette");
  });

  return (
    <div className="shell">
      <a className="button skip-link" href="#content">
        Skip to the content
      </a>
      <header className="topbar">
        <Brand />
        <IconButton icon={Menu} label="Menu" onClick={() => setOverlay("menu")} />
      </header>
      <Sidebar {...sidebar} />
      <main id="content" tabIndex={-1}>
        {reconnecting && (
          <div className="offline row" data-tone="warn" role="status">
            <WifiOff />
            Reconnecting to the server. What you see may be out of date.
          </div>
        )}
        <Boundary key={path}>
          <Switch>
            {pages.map(({ href, more = "", component }) => (
              <Route key={href} path={href + more} component={component} />
            ))}
            <Route>
              <Page title="Not found">
                <Missing what="page" />
              </Page>
            </Route>
          </Switch>
        </Boundary>
      </main>
      <Boundary key={`${wiring} ${rule}`}>
        {wiring && <WiringDrawer key={wiring} id={wiring} />}
        {rule && <RuleDrawer key={rule} id={rule} />}
      </Boundary>
      <Boundary>
        <ConnectFlow />
        <RevertDialog />
      </Boundary>
      {overlay === "palette" && <Palette onClose={close} />}
      {overlay === "menu" && (
        <Dialog title="Menu" drawer onClose={close}>
          <Sidebar {...sidebar} onNavigate={close} />
        </Dialog>
      )}
      <Toasts />
    </div>
  );
}
