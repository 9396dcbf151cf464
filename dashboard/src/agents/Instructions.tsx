import { Link } from "wouter";
import { EditForm } from "../forms/EditForm";
import { TextArea } from "../forms/fields";
import { Card } from "../ui/display";
import { useAgentDraft, type Agent } from "./agent";

export function Instructions({ agent, global }: { agent: Agent; global: string }) {
  const { draft, save } = useAgentDraft("instructions", agent, { instructions: agent.instructions });
  const own = draft.values.instructions;
  return (
    <div className="padded split">
      <Card title="Its own instructions">
        <EditForm draft={draft} save={save}>
          <TextArea label="Instructions" className="tall" {...draft.bind("instructions")} />
        </EditForm>
      </Card>
      <Card
        title="What it is told"
        hint={
          <>
            The <Link href="/settings">global instructions</Link>, then its own.
          </>
        }
      >
        <div className="prose">
          <span className="muted">{global || (!own && "Nothing yet.")}</span>
          {global && own && "\n\n"}
          {own}
        </div>
      </Card>
    </div>
  );
}
