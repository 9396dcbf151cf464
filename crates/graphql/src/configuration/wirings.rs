//! Wirings.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object};
use entity::{AgentGroupId, MessagingGroupId, WiringId};

use super::agents::AgentGroup;
use super::chats::MessagingGroup;
use super::triggers::{TriggerRules, TriggerRulesInput};
use super::wiring_search::WiringSearch;
use super::{edited, referred};
use crate::arguments::{Search, Time, chat_id, set, set_or_clear, time};
use crate::connection::{Connection, connection};
use crate::enums::SessionMode;
use crate::isolation::wiring_level::get_wiring_level;
use crate::ordering::{RouteOrder, TimeRangeInput, is_created_within};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::topology::{self, Agent, Chat, WiringRow, defaults};

pub struct Wiring(pub Arc<topology::Wiring>);

/// A row of messaging_group_agents: this agent receives the messages of this chat, with these settings.
#[Object]
impl Wiring {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// The agent.
    async fn agent_group(&self, ctx: &Context<'_>) -> Result<AgentGroup> {
        referred::<Agent>(ctx, &self.0.agent_group_id).map(AgentGroup)
    }

    /// The chat.
    async fn messaging_group(&self, ctx: &Context<'_>) -> Result<MessagingGroup> {
        referred::<Chat>(ctx, &self.0.messaging_group_id).map(MessagingGroup)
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

    /// The highest priority that triggers answers; equal ones all answer.
    async fn priority(&self) -> i32 {
        self.0.priority
    }

    /// Whether wirings of lower priority may answer as well.
    async fn fallthrough(&self) -> bool {
        self.0.fallthrough
    }

    /// A wiring that is disabled receives nothing, and routing rules still do not apply to its chat.
    async fn enabled(&self) -> bool {
        self.0.enabled
    }

    /// The level of its chat, through any of that chat's wirings. 1: it shares a conversation with
    /// another chat. 2: an agent. 3: nothing. Null if no message can reach the agent through it.
    async fn isolation_level(&self, ctx: &Context<'_>) -> Result<Option<u8>> {
        Box::pin(get_wiring_level(ctx, &self.0)).await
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
    /// A page of wirings.
    WiringConnection(Wiring)
}

/// Narrows a list of wirings.
#[derive(Default, InputObject)]
pub struct WiringFilter {
    /// Text in the agent's slug, the chat's address or name, or the session name.
    pub search: Option<String>,
    /// The agent's slug.
    pub agent: Option<String>,
    /// The chat's address.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// Its mode.
    pub session_mode: Option<SessionMode>,
    /// Whether it is switched on.
    pub enabled: Option<bool>,
    /// Whether its trigger rules are broken.
    pub broken: Option<bool>,
    /// The lowest priority, inclusive.
    pub min_priority: Option<i32>,
    /// The highest priority, inclusive.
    pub max_priority: Option<i32>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl WiringFilter {
    /// A page of the wirings of an agent, of a chat, or of all.
    pub async fn page(
        self,
        ctx: &Context<'_>,
        agent_id: Option<AgentGroupId>,
        of_chat: Option<MessagingGroupId>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<RouteOrder>,
    ) -> Result<WiringConnection> {
        let service = service(ctx);
        let agent_id = agent_id.or(service.resolve_agent_id(self.agent.as_deref()).await?);
        let of_chat = of_chat.or(chat_id(service, self.chat.as_deref(), self.account.as_deref())?);
        let through_all = agent_id.is_none() && of_chat.is_none();
        let search = Search::new(self.search.as_deref())?
            .map(|search| WiringSearch::new(search, service.topology(), through_all));
        let wirings = service
            .list_wirings(agent_id, of_chat.as_deref())?
            .keep(self.session_mode, |wiring, mode| wiring.session_mode == (*mode).into())
            .keep(self.enabled, |wiring, enabled| wiring.enabled == *enabled)
            .keep(self.broken, |wiring, broken| wiring.trigger.is_err() == *broken)
            .keep(self.min_priority, |wiring, min| wiring.priority >= *min)
            .keep(self.max_priority, |wiring, max| wiring.priority <= *max)
            .keep(self.range.into_bounded(), is_created_within)
            .keep(search, |wiring, search| search.finds(wiring));
        Connection::in_order(wirings, first, after, order_by, Wiring).map(WiringConnection)
    }
}

/// A new wiring between an agent and a chat that both exist.
#[derive(InputObject)]
pub struct CreateWiringInput {
    /// The agent's slug.
    pub agent: String,
    /// The chat's address.
    pub chat: String,
    /// The chat's account; by default `default`.
    pub account: Option<String>,
    /// By default SHARED: one session for this chat.
    pub session_mode: Option<SessionMode>,
    /// With AGENT_SHARED, joins only the chats that have the same name.
    pub session_name: MaybeUndefined<String>,
    /// By default it wakes on a mention.
    pub trigger_rules: Option<TriggerRulesInput>,
    /// By default 0.
    pub priority: Option<i32>,
    /// By default false.
    pub fallthrough: Option<bool>,
    /// By default true.
    pub enabled: Option<bool>,
}

/// An omitted field stays as it is. `triggerRules` replaces the whole object.
#[derive(InputObject)]
pub struct UpdateWiringInput {
    /// Which messages meet in one session.
    pub session_mode: Option<SessionMode>,
    /// Null removes the name.
    pub session_name: MaybeUndefined<String>,
    /// When it wakes the agent.
    pub trigger_rules: Option<TriggerRulesInput>,
    /// Its priority.
    pub priority: Option<i32>,
    /// Whether wirings of lower priority may answer as well.
    pub fallthrough: Option<bool>,
    /// Whether it is switched on.
    pub enabled: Option<bool>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl CreateWiringInput {
    pub fn apply(self, draft: &mut Draft) -> Result<WiringId> {
        let chat = ChatAddress::parse(&self.chat, self.account.as_deref())?;
        let mut wiring = defaults::wiring(&draft.agent(&self.agent)?.id, &draft.chat(&chat)?.id);
        self.into_update().write_to(&mut wiring)?;
        draft.create(wiring)
    }

    pub(super) fn into_update(self) -> UpdateWiringInput {
        UpdateWiringInput {
            session_mode: self.session_mode,
            session_name: self.session_name,
            trigger_rules: self.trigger_rules,
            priority: self.priority,
            fallthrough: self.fallthrough,
            enabled: self.enabled,
            expected_version: None,
        }
    }
}

impl UpdateWiringInput {
    pub fn apply(self, draft: &mut Draft, id: &str) -> Result<()> {
        draft.update(id, self.expected_version, |wiring| self.write_to(wiring))
    }

    fn write_to(self, wiring: &mut WiringRow) -> Result<()> {
        set(&mut wiring.session_mode, self.session_mode);
        set_or_clear(&mut wiring.session_name, self.session_name);
        set(&mut wiring.priority, self.priority);
        set(&mut wiring.fallthrough, self.fallthrough);
        set(&mut wiring.enabled, self.enabled);
        TriggerRulesInput::write(self.trigger_rules, &mut wiring.trigger_rules)
    }
}

#[derive(Default)]
pub struct WiringQuery;

#[Object]
impl WiringQuery {
    /// The wiring with this id.
    async fn wiring(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Wiring>> {
        Ok(service(ctx).get_wiring(&id)?.map(Wiring))
    }

    /// Wirings.
    async fn wirings(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<WiringFilter>,
        order_by: Option<RouteOrder>,
    ) -> Result<WiringConnection> {
        filter.unwrap_or_default().page(ctx, None, None, first, after, order_by).await
    }
}

#[derive(Default)]
pub struct WiringMutation;

#[Object]
impl WiringMutation {
    /// Wires a chat to an agent.
    async fn create_wiring(&self, ctx: &Context<'_>, input: CreateWiringInput) -> Result<Wiring> {
        edited::<WiringRow>(ctx, |draft| input.apply(draft)).await.map(Wiring)
    }

    /// Changes a wiring, from the next message on.
    async fn update_wiring(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: UpdateWiringInput,
    ) -> Result<Wiring> {
        edited::<WiringRow>(ctx, |draft| input.apply(draft, &id).map(|()| id.0.into()))
            .await
            .map(Wiring)
    }

    /// Deletes a wiring; its sessions stay. A chat that loses its last one falls to the routing rules.
    async fn delete_wiring(
        &self,
        ctx: &Context<'_>,
        id: ID,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete::<WiringRow>(&id, expected_version).map(|()| id))
            .await
    }
}
