import { affectsRouting, ChangePreview } from "../changes/ChangePreview";
import { CLASSIFICATIONS } from "../domain/vocabulary";
import { EditForm } from "../forms/EditForm";
import { ListField, More, NumberField, SelectField, SwitchField, TextField } from "../forms/fields";
import { TimeZoneField } from "../forms/TimeZoneField";
import { useAgentDraft, type Agent } from "./agent";

export function AgentForm({ agent, onSaved }: { agent: Agent; onSaved?: () => void }) {
  const { description, model, isMain, classificationCeiling, escalationMarker } = agent;
  const saved = {
    description,
    model,
    isMain,
    classificationCeiling,
    escalationMarker,
    timeZone: agent.timeZone,
    tools: agent.tools,
    resetPolicy: { ...agent.resetPolicy, timeZone: agent.resetPolicy.timeZone as string | null },
  };
  const { draft, save } = useAgentDraft("settings", agent, { name: agent.name as string | null, ...saved });
  const { bind, set } = draft;
  const { tools, resetPolicy } = draft.values;
  const setTools = (change: Partial<typeof tools>) => set({ tools: { ...tools, ...change } });
  const setReset = (change: Partial<typeof resetPolicy>) => set({ resetPolicy: { ...resetPolicy, ...change } });

  return (
    <EditForm draft={draft} save={save} onSaved={onSaved}>
      <div className="columns">
        <TextField label="Name" placeholder={agent.slug} {...bind("name")} />
        <TextField label="Model" placeholder="The worker's default" {...bind("model")} />
      </div>
      <div className="columns">
        <TextField label="Description" {...bind("description")} />
        <TimeZoneField label="Time zone" placeholder="As in Settings" {...bind("timeZone")} />
      </div>
      <div className="columns">
        <SelectField
          label="Ceiling"
          hint="It hears no chat classified above this."
          options={CLASSIFICATIONS}
          {...bind("classificationCeiling")}
        />
        <TextField
          label="Escalation marker"
          placeholder="Such as [ESCALATE]"
          hint="In a reply, it hands the chat to a person."
          {...bind("escalationMarker")}
        />
      </div>
      <SwitchField
        label="Main agent"
        hint="It may write to any chat and any agent. There is at most one."
        {...bind("isMain")}
      />
      <More title="Tools">
        <TextField label="Profile" value={tools.profile} onChange={(profile) => setTools({ profile })} />
        <ListField label="Allowed tools" value={tools.allow} onChange={(allow) => setTools({ allow })} />
        <ListField
          label="Denied tools"
          hint="A denial wins."
          value={tools.deny}
          onChange={(deny) => setTools({ deny })}
        />
      </More>
      <More title="Reset policy">
        <p className="hint">With neither set, its sessions never expire.</p>
        <div className="columns">
          <NumberField
            label="After idle minutes"
            name="idleMinutes"
            min={1}
            value={resetPolicy.idleMinutes}
            onChange={(idleMinutes) => setReset({ idleMinutes })}
          />
          <NumberField
            label="Daily at hour"
            name="dailyHour"
            min={0}
            max={23}
            value={resetPolicy.dailyHour}
            onChange={(dailyHour) => setReset({ dailyHour })}
          />
          <TimeZoneField
            label="In the time zone"
            placeholder="UTC"
            value={resetPolicy.timeZone}
            onChange={(timeZone) => setReset({ timeZone })}
          />
        </div>
      </More>
      <ChangePreview
        changes={affectsRouting(draft.edits) && [{ updateAgentGroup: { slug: agent.slug, input: draft.edits } }]}
      />
    </EditForm>
  );
}
