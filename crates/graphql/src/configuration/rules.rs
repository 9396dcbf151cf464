//! Routing rules.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object};
use entity::RoutingRuleId;

use super::agents::AgentGroup;
use super::triggers::{TriggerRules, TriggerRulesInput};
use super::{edited, referred};
use crate::arguments::{Search, Time, platform, set, set_or_clear, time};
use crate::connection::{Connection, connection};
use crate::enums::{SenderPolicy, SessionMode};
use crate::ordering::{RouteOrder, TimeRangeInput, is_created_within};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::topology::{Agent, Rule, RuleRow, Selection, defaults};

pub struct RoutingRule(pub Arc<Rule>);

/// Who handles a chat that has no wiring. Every field that is set must match; a rule with none is the default.
#[Object]
impl RoutingRule {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// The agent.
    async fn agent_group(&self, ctx: &Context<'_>) -> Result<AgentGroup> {
        referred::<Agent>(ctx, &self.0.agent_group_id).map(AgentGroup)
    }

    /// The platform.
    async fn channel_type(&self) -> Option<&str> {
        self.0.channel_type.as_deref()
    }

    /// The bot.
    async fn account(&self) -> Option<&str> {
        self.0.account.as_deref()
    }

    /// The Discord guild or Slack workspace.
    async fn space(&self) -> Option<&str> {
        self.0.space.as_deref()
    }

    /// A role that the sender has on the platform.
    async fn sender_role(&self) -> Option<&str> {
        self.0.sender_role.as_deref()
    }

    /// The sender's whole address, or one linked to it. That sender is known.
    async fn sender(&self) -> Option<&str> {
        self.0.sender.as_deref()
    }

    /// True for groups only, false for direct messages only.
    async fn is_group(&self) -> Option<bool> {
        self.0.is_group
    }

    /// The highest wins; then the narrowest rule; then the oldest.
    async fn priority(&self) -> i32 {
        self.0.priority
    }

    /// Which messages meet in one session.
    async fn session_mode(&self) -> SessionMode {
        self.0.session_mode.into()
    }

    /// With AGENT_SHARED, only the chats that have the same name converge.
    async fn session_name(&self) -> Option<&str> {
        self.0.session_name.as_deref()
    }

    /// When it wakes the agent.
    async fn trigger_rules(&self) -> TriggerRules {
        TriggerRules(self.0.trigger.clone())
    }

    /// What happens to unknown senders, unless the chat sets a stricter policy.
    async fn sender_policy(&self) -> SenderPolicy {
        self.0.sender_policy.into()
    }

    /// A rule that is off still wins where it is the best, and receives nothing.
    async fn enabled(&self) -> bool {
        self.0.enabled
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
    /// A page of routing rules.
    RoutingRuleConnection(RoutingRule)
}

/// Narrows a list of routing rules.
#[derive(Default, InputObject)]
pub struct RoutingRuleFilter {
    /// Text in the agent's slug or in a field that must match.
    pub search: Option<String>,
    /// The agent's slug.
    pub agent: Option<String>,
    /// The platform that it names.
    pub channel_type: Option<String>,
    /// The lowest priority, inclusive.
    pub min_priority: Option<i32>,
    /// The highest priority, inclusive.
    pub max_priority: Option<i32>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

/// A new routing rule.
#[derive(InputObject)]
pub struct CreateRoutingRuleInput {
    /// The agent's slug.
    pub agent: String,
    /// The platform.
    pub channel_type: Option<String>,
    /// The bot.
    pub account: Option<String>,
    /// The Discord guild or Slack workspace.
    pub space: Option<String>,
    /// A role that the sender has on the platform.
    pub sender_role: Option<String>,
    /// The sender's whole address, or one linked to it. That sender is known.
    pub sender: Option<String>,
    /// True for groups only, false for direct messages only.
    pub is_group: Option<bool>,
    /// By default 0.
    pub priority: Option<i32>,
    /// By default SHARED: one session for each chat.
    pub session_mode: Option<SessionMode>,
    /// With AGENT_SHARED, joins only the chats that have the same name.
    pub session_name: Option<String>,
    /// By default it wakes on a mention.
    pub trigger_rules: Option<TriggerRulesInput>,
    /// By default REQUEST_APPROVAL.
    pub sender_policy: Option<SenderPolicy>,
    /// By default true.
    pub enabled: Option<bool>,
}

/// An omitted field stays as it is; null makes a field match anything.
#[derive(InputObject)]
pub struct UpdateRoutingRuleInput {
    /// The agent's slug.
    pub agent: Option<String>,
    /// The platform.
    pub channel_type: MaybeUndefined<String>,
    /// The bot.
    pub account: MaybeUndefined<String>,
    /// The Discord guild or Slack workspace.
    pub space: MaybeUndefined<String>,
    /// A role that the sender has on the platform.
    pub sender_role: MaybeUndefined<String>,
    /// The sender's whole address, or one linked to it. That sender is known.
    pub sender: MaybeUndefined<String>,
    /// True for groups only, false for direct messages only.
    pub is_group: MaybeUndefined<bool>,
    /// Its priority.
    pub priority: Option<i32>,
    /// Which messages meet in one session.
    pub session_mode: Option<SessionMode>,
    /// Null removes the name.
    pub session_name: MaybeUndefined<String>,
    /// Replaces the whole object.
    pub trigger_rules: Option<TriggerRulesInput>,
    /// What happens to unknown senders.
    pub sender_policy: Option<SenderPolicy>,
    /// Whether it is switched on.
    pub enabled: Option<bool>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl CreateRoutingRuleInput {
    pub fn apply(self, draft: &mut Draft) -> Result<RoutingRuleId> {
        let Self {
            channel_type, account, space, sender_role, sender, is_group, session_name, ..
        } = self;
        let blank = defaults::rule(&draft.agent(&self.agent)?.id);
        let mut rule = RuleRow {
            channel_type,
            account,
            space,
            sender_role,
            sender,
            is_group,
            session_name,
            ..blank
        };
        set(&mut rule.priority, self.priority);
        set(&mut rule.session_mode, self.session_mode);
        set(&mut rule.sender_policy, self.sender_policy);
        set(&mut rule.enabled, self.enabled);
        TriggerRulesInput::write(self.trigger_rules, &mut rule.trigger_rules)?;
        draft.create(rule)
    }
}

impl UpdateRoutingRuleInput {
    pub fn apply(self, draft: &mut Draft, id: &str) -> Result<()> {
        let agent_id =
            self.agent.map(|slug| draft.agent(&slug).map(|agent| agent.id.clone())).transpose()?;
        draft.update(id, self.expected_version, |rule: &mut RuleRow| {
            set(&mut rule.agent_group_id, agent_id);
            set_or_clear(&mut rule.channel_type, self.channel_type);
            set_or_clear(&mut rule.account, self.account);
            set_or_clear(&mut rule.space, self.space);
            set_or_clear(&mut rule.sender_role, self.sender_role);
            set_or_clear(&mut rule.sender, self.sender);
            set_or_clear(&mut rule.is_group, self.is_group);
            set_or_clear(&mut rule.session_name, self.session_name);
            set(&mut rule.priority, self.priority);
            set(&mut rule.session_mode, self.session_mode);
            set(&mut rule.sender_policy, self.sender_policy);
            set(&mut rule.enabled, self.enabled);

            TriggerRulesInput::write(self.trigger_rules, &mut rule.trigger_rules)
        })
    }
}

#[derive(Default)]
pub struct RuleQuery;

#[Object]
impl RuleQuery {
    /// The routing rule with this id.
    async fn routing_rule(&self, ctx: &Context<'_>, id: ID) -> Result<Option<RoutingRule>> {
        Ok(service(ctx).get_configuration()?.rules.get(&id).cloned().map(RoutingRule))
    }

    /// Routing rules, best first.
    async fn routing_rules(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<RoutingRuleFilter>,
        order_by: Option<RouteOrder>,
    ) -> Result<RoutingRuleConnection> {
        let (filter, topology) = (filter.unwrap_or_default(), service(ctx).get_configuration()?);
        let rules = Selection::from(topology.rules.all())
            .keep(service(ctx).resolve_agent_id(filter.agent.as_deref()).await?, |rule, id| {
                rule.agent_group_id == *id
            })
            .keep(platform(filter.channel_type.as_deref())?, |rule, platform| {
                rule.channel_type.as_ref() == Some(platform)
            })
            .keep(Search::new(filter.search.as_deref())?, move |rule, search| {
                let fields = [
                    &rule.channel_type,
                    &rule.account,
                    &rule.space,
                    &rule.sender_role,
                    &rule.sender,
                ];
                search.finds(fields.map(Option::as_deref))
                    || search.finds(
                        topology.agents.get(&rule.agent_group_id).map(|agent| agent.slug.as_str()),
                    )
            })
            .keep(filter.min_priority, |rule, min| rule.priority >= *min)
            .keep(filter.max_priority, |rule, max| rule.priority <= *max)
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(rules, first, after, order_by, RoutingRule).map(RoutingRuleConnection)
    }
}

#[derive(Default)]
pub struct RuleMutation;

#[Object]
impl RuleMutation {
    /// Creates a routing rule.
    async fn create_routing_rule(
        &self,
        ctx: &Context<'_>,
        input: CreateRoutingRuleInput,
    ) -> Result<RoutingRule> {
        edited::<RuleRow>(ctx, |draft| input.apply(draft)).await.map(RoutingRule)
    }

    /// Changes a routing rule.
    async fn update_routing_rule(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: UpdateRoutingRuleInput,
    ) -> Result<RoutingRule> {
        edited::<RuleRow>(ctx, |draft| input.apply(draft, &id).map(|()| id.0.into()))
            .await
            .map(RoutingRule)
    }

    /// Deletes a routing rule; its sessions stay.
    async fn delete_routing_rule(
        &self,
        ctx: &Context<'_>,
        id: ID,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete::<RuleRow>(&id, expected_version).map(|()| id))
            .await
    }
}
