import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { AgentLink } from "../domain/names";
import { AgentField } from "../domain/pickers";
import { AddButton } from "../forms/AddButton";
import { Removable } from "../forms/Removable";
import { Card } from "../ui/display";
import type { Agent } from "./agent";

const LINK = graphql(`
  mutation LinkAgents($from: String!, $to: String!) {
    linkAgents(from: $from, to: $to) {
      id
    }
  }
`);
const UNLINK = graphql(`
  mutation UnlinkAgents($from: String!, $to: String!) {
    unlinkAgents(from: $from, to: $to) {
      id
    }
  }
`);

export function Links({ agent: { slug: from, links, isMain } }: { agent: Agent }) {
  const request = useRequest();
  const add = (
    <AddButton
      title="Link an agent"
      verb="Link"
      done="Linked"
      initial={{ to: "" }}
      run={({ to }) => request(LINK, { from, to })}
    >
      {({ bind }) => (
        <AgentField
          label="Agent"
          required
          hint="Whoever talks to this agent may learn what that one answers."
          {...bind("to")}
        />
      )}
    </AddButton>
  );
  return (
    <Card title="Links" hint="The agents that it may ask." actions={add}>
      <Removable
        empty={isMain ? "As the main agent, it may ask any." : "None."}
        items={links.map((to) => ({
          label: to,
          content: <AgentLink agent={{ slug: to, name: to }} />,
          remove: () => request(UNLINK, { from, to }),
        }))}
      />
    </Card>
  );
}
