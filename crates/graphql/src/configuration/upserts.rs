//! Creates or updates many rows in one transaction.

use std::sync::Arc;

use async_graphql::{Context, Object};
use entity::{AgentGroupId, MessagingGroupId, WiringId};

use super::agent_edits::CreateAgentGroupInput;
use super::agents::AgentGroup;
use super::chat_edits::CreateMessagingGroupInput;
use super::chats::MessagingGroup;
use super::referred;
use super::wirings::{CreateWiringInput, Wiring};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{MAX_BATCH_SIZE, check_limit};
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::topology::{Agent, Chat, Configuration, WiringRow};

#[derive(Default)]
pub struct UpsertMutation;

#[Object]
impl UpsertMutation {
    /// Creates or updates up to 1,000 agents, found by `slug`, in one transaction. In an existing
    /// agent an omitted field stays as it is. Returns one agent for each input.
    async fn upsert_agent_groups(
        &self,
        ctx: &Context<'_>,
        inputs: Vec<CreateAgentGroupInput>,
    ) -> Result<Vec<AgentGroup>> {
        let agents = upsert_all::<Agent, _>(ctx, inputs, upsert_agent).await?;
        Ok(agents.into_iter().map(AgentGroup).collect())
    }

    /// As `upsertAgentGroups`, for chats, which are found by their address or an alias.
    async fn upsert_messaging_groups(
        &self,
        ctx: &Context<'_>,
        inputs: Vec<CreateMessagingGroupInput>,
    ) -> Result<Vec<MessagingGroup>> {
        let chats = upsert_all::<Chat, _>(ctx, inputs, upsert_chat).await?;
        Ok(chats.into_iter().map(MessagingGroup).collect())
    }

    /// As `upsertAgentGroups`, for wirings, which are found by their agent and chat.
    async fn upsert_wirings(
        &self,
        ctx: &Context<'_>,
        inputs: Vec<CreateWiringInput>,
    ) -> Result<Vec<Wiring>> {
        let wirings = upsert_all::<WiringRow, _>(ctx, inputs, upsert_wiring).await?;
        Ok(wirings.into_iter().map(Wiring).collect())
    }
}

fn upsert_agent(draft: &mut Draft, input: CreateAgentGroupInput) -> Result<AgentGroupId> {
    match draft.agent(&input.slug).map(|agent| agent.slug.clone()) {
        Ok(slug) => input.into_update().apply(draft, &slug),
        Err(_) => input.apply(draft),
    }
}

fn upsert_chat(draft: &mut Draft, input: CreateMessagingGroupInput) -> Result<MessagingGroupId> {
    let address = ChatAddress::parse(&input.chat, input.account.as_deref())?;
    match draft.chat_at(&address).map(|chat| chat.id.clone()) {
        Some(id) => input.into_update().apply(draft, &id).map(|()| id),
        None => input.apply(draft),
    }
}

fn upsert_wiring(draft: &mut Draft, input: CreateWiringInput) -> Result<WiringId> {
    let address = ChatAddress::parse(&input.chat, input.account.as_deref())?;
    let existing = draft.wiring_between(&draft.agent(&input.agent)?.id, &draft.chat(&address)?.id);
    match existing.map(|wiring| wiring.id.clone()) {
        Some(id) => input.into_update().apply(draft, &id).map(|()| id),
        None => input.apply(draft),
    }
}

async fn upsert_all<M: Configuration, Input: Send + 'static>(
    ctx: &Context<'_>,
    inputs: Vec<Input>,
    upsert: fn(&mut Draft, Input) -> Result<M::Id>,
) -> Result<Vec<Arc<M::Entry>>> {
    let edit = move |draft: &mut Draft| {
        check_limit("inputs", inputs.len(), MAX_BATCH_SIZE, "items")?;
        let upsert_item =
            |(index, input)| upsert(draft, input).map_err(|error| add_item_index(error, index));
        inputs.into_iter().enumerate().map(upsert_item).collect::<Result<Vec<_>>>()
    };
    service(ctx).edit(edit).await?.iter().map(|id| referred::<M>(ctx, id)).collect()
}

fn add_item_index(mut error: Error, index: usize) -> Error {
    if let Error::BadInput { message, .. }
    | Error::NotFound { message, .. }
    | Error::Conflict { message, .. }
    | Error::LimitExceeded { message, .. } = &mut error
    {
        *message += &format!(" (in inputs[{index}])");
    }
    error
}
