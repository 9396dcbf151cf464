//! Reading agents.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::rules::{RoutingRule, RoutingRuleConnection};
use super::wirings::{WiringConnection, WiringFilter};
use crate::arguments::{Search, Time, time};
use crate::connection::{Connection, connection};
use crate::enums::Classification;
use crate::ordering::{
    ConfigurationOrder, RouteOrder, SessionOrder, TimeRangeInput, is_created_within,
};
use crate::service;
use crate::traffic::sessions::{SessionConnection, SessionFilter};
use patchbay_core::error::Result;
use patchbay_core::routing::time_zone::resolve_time_zone;
use patchbay_core::routing::topology::Agent;

/// Which tools an agent may use. Its worker enforces this.
#[derive(SimpleObject)]
pub struct ToolPolicy {
    /// A named set of tools.
    pub profile: Option<String>,
    /// The tools that it may use.
    pub allow: Vec<String>,
    /// The tools that it may not use; this wins over `allow`.
    pub deny: Vec<String>,
}

impl ToolPolicy {
    pub fn of(agent: &Agent) -> Self {
        Self {
            profile: agent.tool_profile.clone(),
            allow: agent.tools_allow.to_vec(),
            deny: agent.tools_deny.to_vec(),
        }
    }
}

/// When an agent's sessions end by themselves. With both fields null, they never do.
#[derive(SimpleObject)]
pub struct ResetPolicy {
    /// A session ends after this many minutes without a message.
    pub idle_minutes: Option<i32>,
    /// A session ends each day at this hour.
    pub daily_hour: Option<i32>,
    /// The IANA zone of `dailyHour`.
    pub time_zone: String,
}

pub struct AgentGroup(pub Arc<Agent>);

/// An agent: one workspace, one memory, one set of instructions.
#[Object]
impl AgentGroup {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Its name in the API and on disk.
    async fn slug(&self) -> &str {
        &self.0.slug
    }

    /// Its name for people; by default the slug.
    async fn name(&self) -> &str {
        self.0.name.as_deref().unwrap_or(&self.0.slug)
    }

    /// What it is for.
    async fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    /// Its own instructions.
    async fn instructions(&self) -> Option<&str> {
        self.0.instructions.as_deref()
    }

    /// The global instructions, a blank line, then this agent's own.
    async fn merged_instructions(&self, ctx: &Context<'_>) -> String {
        service(ctx).topology().merged_instructions(&self.0)
    }

    /// The model that its worker should use.
    async fn model(&self) -> Option<&str> {
        self.0.model.as_deref()
    }

    /// Which tools it may use.
    async fn tools(&self) -> ToolPolicy {
        ToolPolicy::of(&self.0)
    }

    /// The highest level that it may hear.
    async fn classification_ceiling(&self) -> Classification {
        self.0.classification_ceiling.into()
    }

    /// Whether it may write to any chat and agent, and broadcast. At most one agent may.
    async fn is_main(&self) -> bool {
        self.0.is_main
    }

    /// Text that, in a reply, hands the chat over to a person.
    async fn escalation_marker(&self) -> Option<&str> {
        self.0.escalation_marker.as_deref()
    }

    /// When its sessions end by themselves.
    async fn reset_policy(&self) -> ResetPolicy {
        let Agent { reset_idle_minutes: idle_minutes, reset_daily_hour: daily_hour, .. } = *self.0;
        ResetPolicy { idle_minutes, daily_hour, time_zone: self.0.reset_time_zone.clone() }
    }

    /// Its own IANA time zone, if it has one.
    async fn time_zone(&self) -> Option<&str> {
        self.0.time_zone.as_deref()
    }

    /// The zone of its schedules and prompts: its own, else its reset policy's, else the installation's, else UTC.
    async fn effective_time_zone(&self, ctx: &Context<'_>) -> &'static str {
        resolve_time_zone(&service(ctx).topology(), &self.0).name()
    }

    /// The slugs of the agents that it may put questions to.
    async fn links(&self, ctx: &Context<'_>) -> Vec<String> {
        let topology = service(ctx).topology();
        let targets = topology
            .links_from(&self.0.id)
            .filter_map(|link| topology.agents.get(&link.to_agent_group_id));
        targets.map(|agent| agent.slug.clone()).collect()
    }

    /// Its wirings.
    async fn wirings(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<WiringFilter>,
        order_by: Option<RouteOrder>,
    ) -> Result<WiringConnection> {
        let filter = filter.unwrap_or_default();
        Box::pin(filter.page(ctx, Some(self.0.id.clone()), None, first, after, order_by)).await
    }

    /// The routing rules that name it, best first.
    async fn routing_rules(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<RouteOrder>,
    ) -> Result<RoutingRuleConnection> {
        let rules = service(ctx).get_configuration()?.agent_rules(&self.0.id).into();
        Connection::in_order(rules, first, after, order_by, RoutingRule).map(RoutingRuleConnection)
    }

    /// Its sessions, newest first.
    async fn sessions(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<SessionFilter>,
        order_by: Option<SessionOrder>,
    ) -> Result<SessionConnection> {
        let filter = filter.unwrap_or_default();
        Box::pin(filter.page(ctx, Some(self.0.id.clone()), None, first, after, order_by)).await
    }

    /// Rises with every change; pass it as `expectedVersion` to reject a stale edit.
    async fn version(&self) -> i64 {
        self.0.version
    }

    /// When it was created.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of agents.
    AgentGroupConnection(AgentGroup)
}

/// Narrows a list of agents.
#[derive(Default, InputObject)]
pub struct AgentGroupFilter {
    /// Text in the slug, name or description.
    pub search: Option<String>,
    /// Whether it is the main agent.
    pub is_main: Option<bool>,
    /// Its ceiling.
    pub classification_ceiling: Option<Classification>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

#[derive(Default)]
pub struct AgentQuery;

#[Object]
impl AgentQuery {
    /// The agent with this slug.
    async fn agent_group(&self, ctx: &Context<'_>, slug: String) -> Result<Option<AgentGroup>> {
        Ok(service(ctx).get_agent(&slug)?.map(AgentGroup))
    }

    /// Agents, by slug.
    async fn agent_groups(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<AgentGroupFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<AgentGroupConnection> {
        let filter = filter.unwrap_or_default();
        let agents = service(ctx)
            .list_agents()?
            .keep(filter.is_main, |agent, is_main| agent.is_main == *is_main)
            .keep(filter.classification_ceiling, |agent, level| {
                agent.classification_ceiling == (*level).into()
            })
            .keep(Search::new(filter.search.as_deref())?, |agent, search| {
                search.finds([
                    Some(agent.slug.as_str()),
                    agent.name.as_deref(),
                    agent.description.as_deref(),
                ])
            })
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(agents, first, after, order_by, AgentGroup).map(AgentGroupConnection)
    }
}
