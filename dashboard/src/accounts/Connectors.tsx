import { Unplug } from "lucide-react";
import { graphql, type Schema } from "../api/graphql";
import { useData } from "../api/hooks";
import { Name, PlatformIcon, TermBadge } from "../domain/names";
import type { Term } from "../domain/vocabulary";
import { Card, Time } from "../ui/display";
import { Await, Empty } from "../ui/states";
import { PairButton } from "./PairButton";

const CONNECTORS = graphql(`
  query Connectors {
    connectors {
      channelType
      account
      state
      botName
      lastError
      lastErrorAt
    }
  }
`);

const STATES: Record<Schema<"ConnectorState">, Term> = {
  CONNECTING: { label: "Connecting", tone: "accent" },
  CONNECTED: { label: "Connected", tone: "good" },
  FAILING: { label: "Failing", tone: "bad" },
  STOPPED: { label: "Stopped", hint: "No running node has this account." },
};

/** With `failing`, only the connectors that do not work, and nothing while all do. */
export function Connectors({ failing }: { failing?: boolean }) {
  const loaded = useData(CONNECTORS, {});
  const connectors = loaded.data?.connectors.filter(({ state }) => !failing || state === "FAILING") ?? [];
  if (failing && connectors.length === 0) return null;
  return (
    <Card
      flush
      title={failing ? "Failing connectors" : "Connectors"}
      hint="Set in patchbay.toml, in the data directory."
    >
      <Await loaded={loaded}>
        {() =>
          connectors.length === 0 ? (
            <Empty icon={Unplug} title="No connectors">
              <code>patchbay init</code> connects a platform, such as Telegram, Slack or GitHub.
            </Empty>
          ) : (
            <ul className="items">
              {connectors.map(({ channelType, account, state, botName, lastError, lastErrorAt }) => (
                <li key={`${channelType} ${account}`} className="field">
                  <div className="row">
                    <div className="grow">
                      <Name
                        icon={<PlatformIcon address={`${channelType}:`} />}
                        title={botName ?? account}
                        detail={`${channelType} · ${account}`}
                      />
                    </div>
                    <TermBadge term={STATES[state]} />
                    {!failing && state !== "STOPPED" && <PairButton channelType={channelType} account={account} />}
                  </div>
                  {lastError && (
                    <div className="indented">
                      <p className={`hint ${state === "FAILING" ? "error" : ""}`}>
                        {state === "FAILING" ? lastError : `Earlier error: ${lastError}`}
                      </p>
                      {lastErrorAt && (
                        <p className="hint">
                          <Time at={lastErrorAt} />
                        </p>
                      )}
                    </div>
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Await>
    </Card>
  );
}
