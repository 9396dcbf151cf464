//! Editing agents, and the links between them.

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object};
use entity::AgentGroupId;

use super::agents::AgentGroup;
use super::edited;
use crate::arguments::{set, set_or_clear};
use crate::enums::Classification;
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::topology::{Agent, Link, defaults};

/// Which tools an agent may use. It replaces the whole policy.
#[derive(Default, InputObject)]
pub struct ToolPolicyInput {
    /// A named set of tools.
    pub profile: Option<String>,
    /// The tools that it may use.
    pub allow: Option<Vec<String>>,
    /// The tools that it may not use.
    pub deny: Option<Vec<String>>,
}

/// When an agent's sessions end by themselves. It replaces the whole policy.
#[derive(Default, InputObject)]
pub struct ResetPolicyInput {
    /// After this many minutes without a message.
    pub idle_minutes: Option<i32>,
    /// Each day at this hour, from 0 to 23.
    pub daily_hour: Option<i32>,
    /// The IANA zone of `dailyHour`; by default UTC.
    pub time_zone: Option<String>,
}

/// A new agent.
#[derive(InputObject)]
pub struct CreateAgentGroupInput {
    /// Up to 64 lower-case letters, digits, `_` and `-`. It names a directory, and the API never changes it.
    pub slug: String,
    /// By default the slug.
    pub name: MaybeUndefined<String>,
    /// What it is for.
    pub description: MaybeUndefined<String>,
    /// Its own instructions.
    pub instructions: MaybeUndefined<String>,
    /// The model that its worker should use.
    pub model: MaybeUndefined<String>,
    /// Which tools it may use.
    pub tools: MaybeUndefined<ToolPolicyInput>,
    /// The highest level that it may hear; by default RESTRICTED.
    pub classification_ceiling: Option<Classification>,
    /// Whether it is the main agent.
    pub is_main: Option<bool>,
    /// Text that, in a reply, hands the chat over to a person, such as `[ESCALATE]`.
    pub escalation_marker: MaybeUndefined<String>,
    /// By default sessions never end.
    pub reset_policy: MaybeUndefined<ResetPolicyInput>,
    /// The IANA zone of its schedules and prompts; by default its reset policy's, else the installation's.
    pub time_zone: MaybeUndefined<String>,
}

/// An omitted field stays as it is; null clears one that may be empty.
#[derive(InputObject)]
pub struct UpdateAgentGroupInput {
    /// Its name for people.
    pub name: MaybeUndefined<String>,
    /// What it is for.
    pub description: MaybeUndefined<String>,
    /// Its own instructions.
    pub instructions: MaybeUndefined<String>,
    /// The model that its worker should use.
    pub model: MaybeUndefined<String>,
    /// Which tools it may use.
    pub tools: MaybeUndefined<ToolPolicyInput>,
    /// The highest level that it may hear.
    pub classification_ceiling: Option<Classification>,
    /// Whether it is the main agent.
    pub is_main: Option<bool>,
    /// Text that, in a reply, hands the chat over to a person.
    pub escalation_marker: MaybeUndefined<String>,
    /// When its sessions end by themselves.
    pub reset_policy: MaybeUndefined<ResetPolicyInput>,
    /// The IANA zone of its schedules and prompts; by default its reset policy's, else the installation's.
    pub time_zone: MaybeUndefined<String>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl ToolPolicyInput {
    fn write_to(self, agent: &mut Agent) {
        (agent.tool_profile, agent.tools_allow, agent.tools_deny) = (
            self.profile,
            self.allow.unwrap_or_default().into(),
            self.deny.unwrap_or_default().into(),
        );
    }
}

impl ResetPolicyInput {
    fn write_to(self, agent: &mut Agent) {
        (agent.reset_idle_minutes, agent.reset_daily_hour) = (self.idle_minutes, self.daily_hour);
        agent.reset_time_zone = self.time_zone.unwrap_or_else(|| "UTC".to_owned());
    }
}

impl CreateAgentGroupInput {
    pub fn apply(self, draft: &mut Draft) -> Result<AgentGroupId> {
        let mut agent = defaults::agent(&self.slug);
        self.into_update().write_to(&mut agent);
        draft.create(agent)
    }

    pub(super) fn into_update(self) -> UpdateAgentGroupInput {
        UpdateAgentGroupInput {
            name: self.name,
            description: self.description,
            instructions: self.instructions,
            model: self.model,
            tools: self.tools,
            classification_ceiling: self.classification_ceiling,
            is_main: self.is_main,
            escalation_marker: self.escalation_marker,
            reset_policy: self.reset_policy,
            time_zone: self.time_zone,
            expected_version: None,
        }
    }
}

impl UpdateAgentGroupInput {
    pub fn apply(self, draft: &mut Draft, slug: &str) -> Result<AgentGroupId> {
        let id = draft.agent(slug)?.id.clone();
        draft.update(&id, self.expected_version, |agent: &mut Agent| {
            self.write_to(agent);
            Ok(())
        })?;
        Ok(id)
    }

    fn write_to(self, agent: &mut Agent) {
        set_or_clear(&mut agent.name, self.name);
        set_or_clear(&mut agent.description, self.description);
        set_or_clear(&mut agent.instructions, self.instructions);
        set_or_clear(&mut agent.model, self.model);
        set_or_clear(&mut agent.escalation_marker, self.escalation_marker);
        set_or_clear(&mut agent.time_zone, self.time_zone);
        set(&mut agent.classification_ceiling, self.classification_ceiling);
        set(&mut agent.is_main, self.is_main);
        if !self.tools.is_undefined() {
            self.tools.take().unwrap_or_default().write_to(agent);
        }
        if !self.reset_policy.is_undefined() {
            self.reset_policy.take().unwrap_or_default().write_to(agent);
        }
    }
}

/// Makes a link exist or not, and gives the id of the agent that it starts from.
pub fn set_link(draft: &mut Draft, from: &str, to: &str, linked: bool) -> Result<AgentGroupId> {
    let (from, to) = (draft.agent(from)?.id.clone(), draft.agent(to)?.id.clone());
    match (draft.link(&from, &to).map(|link| link.id.clone()), linked) {
        (None, true) => drop(draft.create(Link {
            from_agent_group_id: from.clone(),
            to_agent_group_id: to,
            ..Default::default()
        })?),
        (Some(id), false) => draft.delete::<Link>(&id, None)?,
        _ => {}
    }
    Ok(from)
}

#[derive(Default)]
pub struct AgentMutation;

#[Object]
impl AgentMutation {
    /// Creates an agent.
    async fn create_agent_group(
        &self,
        ctx: &Context<'_>,
        input: CreateAgentGroupInput,
    ) -> Result<AgentGroup> {
        edited::<Agent>(ctx, |draft| input.apply(draft)).await.map(AgentGroup)
    }

    /// Changes an agent.
    async fn update_agent_group(
        &self,
        ctx: &Context<'_>,
        slug: String,
        input: UpdateAgentGroupInput,
    ) -> Result<AgentGroup> {
        edited::<Agent>(ctx, move |draft| input.apply(draft, &slug)).await.map(AgentGroup)
    }

    /// Deletes an agent. Refused with CONFLICT while it has wirings, rules or sessions, unless `cascade`.
    async fn delete_agent_group(
        &self,
        ctx: &Context<'_>,
        slug: String,
        cascade: Option<bool>,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        let delete = move |draft: &mut Draft| {
            let id = draft.agent(&slug)?.id.clone();
            draft
                .delete_agent(&id, expected_version, cascade.unwrap_or(false))
                .map(|()| ID::from(id))
        };
        service(ctx).edit(delete).await
    }

    /// Lets the agent `from` put questions to the agent `to`, and returns `from`.
    async fn link_agents(&self, ctx: &Context<'_>, from: String, to: String) -> Result<AgentGroup> {
        edited::<Agent>(ctx, move |draft| set_link(draft, &from, &to, true)).await.map(AgentGroup)
    }

    /// Removes a link, and returns `from`.
    async fn unlink_agents(
        &self,
        ctx: &Context<'_>,
        from: String,
        to: String,
    ) -> Result<AgentGroup> {
        edited::<Agent>(ctx, move |draft| set_link(draft, &from, &to, false)).await.map(AgentGroup)
    }
}
