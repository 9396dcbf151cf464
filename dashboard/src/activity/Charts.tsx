import { useLocation } from "wouter";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { withQuery } from "../domain/paths";
import { Chart, sum } from "../ui/Chart";
import { Card } from "../ui/display";
import { Segments } from "../ui/filters";
import { formatCount, formatDuration } from "../ui/format";
import { useParam } from "../ui/hooks";
import { Await } from "../ui/states";

const ACTIVITY = graphql(`
  query Activity($minutes: Int) {
    queues {
      waitingTurns
      leasedTurns
      pendingReplies
    }
    activity(minutes: $minutes) {
      at: startedAt
      delivered
      held
      dropped
      longestTurnWaitSeconds
    }
  }
`);

const RANGES = { hour: { label: "Hour", minutes: 60 }, day: { label: "Day", minutes: 1440 } };
const BARS = 60;
const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function Charts() {
  const [, navigate] = useLocation();
  const [chosen, setRange] = useParam("range");
  const range = chosen === "day" ? chosen : "hour";
  return (
    <Await loaded={useData(ACTIVITY, { minutes: RANGES[range].minutes })}>
      {({ activity, queues }) => {
        const bars = [...Map.groupBy(activity, (_, index) => Math.floor((index * BARS) / activity.length)).values()];
        const samples = bars.map((minutes) => ({ at: minutes[0]?.at ?? "", minutes }));
        const onOpen = ({ at, minutes }: (typeof samples)[number]) =>
          navigate(
            withQuery("/activity", {
              since: at,
              until: new Date(Date.parse(at) + minutes.length * 60_000).toISOString(),
            }),
          );
        const total =
          (outcome: "delivered" | "held" | "dropped") =>
          ({ minutes }: (typeof samples)[number]) =>
            sum(minutes.map((minute) => minute[outcome]));
        return (
          <div className="split charts">
            <Card
              title="Outcomes"
              hint={`Messages in the last ${range}`}
              actions={<Segments label="Range" options={RANGES} value={range} onChange={setRange} />}
            >
              <Chart
                label="Messages by outcome over time"
                samples={samples}
                format={compact.format}
                summarize={sum}
                onOpen={onOpen}
                series={[
                  { label: "Delivered", tone: "good", value: total("delivered") },
                  { label: "Held", tone: "warn", value: total("held") },
                  { label: "Dropped", tone: "neutral", value: total("dropped") },
                ]}
              />
            </Card>
            <Card
              title="Queue age"
              hint={`Now ${formatCount(queues.waitingTurns, "turn")} waiting, ${queues.leasedTurns} running, ${formatCount(queues.pendingReplies, "reply", "replies")} to send`}
            >
              <Chart
                label="The longest wait for a worker over time"
                samples={samples}
                format={formatDuration}
                onOpen={onOpen}
                summarize={(waits) => Math.max(...waits)}
                series={[
                  {
                    label: "Longest wait for a worker",
                    tone: "accent",
                    value: ({ minutes }) => Math.max(...minutes.map((minute) => minute.longestTurnWaitSeconds)),
                  },
                ]}
              />
            </Card>
          </div>
        );
      }}
    </Await>
  );
}
