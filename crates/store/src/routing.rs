//! Routes a batch of messages: load, decide, write.

use std::collections::HashMap;

use entity::{MessageOutcome, SessionStatus, Timestamp, delivery, message, session};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::batch::{
    Outcome, RoutedBatch, RoutingBatch, RoutingResult, StateKeys, StoredState,
};
use patchbay_core::routing::duplicates::{MessageKey, MessageVersion};
use patchbay_core::routing::message::Inbound;
use patchbay_core::routing::registration::resolve_chats;
use patchbay_core::routing::session_key::SessionKey;
use patchbay_core::routing::topology::{Chat, Topology};
use patchbay_core::unit_of_work::IdAllocator;
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::database::with_timeout;
use crate::events::Event;
use crate::query::{has_any, insert_models};
use crate::repositories::{approvals, quoted_rows, usage};
use crate::writer::{Operation, Tx};
use crate::{Store, batch_sql, conversation};

impl Operation for Inbound {
    type Output = RoutingResult;

    fn estimate_bytes(&self) -> usize {
        self.content_bytes
    }

    fn estimate_rows(&self, topology: &Topology) -> usize {
        topology.chat_at(&self.chat).map_or(1, |chat| topology.chat_wirings(&chat.id).count())
    }

    async fn perform(tx: &mut Tx, messages: &[&Self]) -> Result<Vec<Result<RoutingResult>>> {
        let results = route_batch(tx, messages).await?;
        for (message, result) in messages.iter().zip(&results) {
            conversation::execute_command(tx, message, result).await?;
        }
        Ok(results.into_iter().map(Ok).collect())
    }
}

/// Routes and stores `messages`, without executing the commands among them.
pub(crate) async fn route_batch(tx: &mut Tx, messages: &[&Inbound]) -> Result<Vec<RoutingResult>> {
    let batch = load_and_decide(&tx.db, &tx.topology, messages, &mut tx.ids, tx.now).await?;
    register_chats(tx, batch.chats).await?;
    tx.record_exposures(batch.exposures).await?;
    insert_models(&tx.db, &batch.new_approvals).await?;
    for message in batch.released_messages {
        tx.events.push(Event::Routed(message.id));
        release_message(tx, message).await?;
    }
    for message in &batch.work.new_messages {
        tx.events.push(Event::Routed(message.id));
        tx.events.extend(message.approval_id.map(Event::Approval));
    }
    let first_held_messages = batch.new_approvals.iter().filter_map(|approval| {
        batch.work.new_messages.iter().find(|it| it.approval_id == Some(approval.id)).cloned()
    });
    let first_held_messages = Vec::from_iter(first_held_messages);
    tx.save(batch.work).await?;
    conversation::announce_approvals(tx, first_held_messages).await?;
    usage::send_budget_notices(tx, batch.budget_notices).await?;
    Ok(batch.results)
}

impl Store {
    /// Returns what routing `message` would do now. It takes the same path, and writes nothing.
    pub async fn explain(&self, message: Inbound) -> Result<RoutingResult> {
        let (topology, now) = (self.refresh_topology().await?, self.node.clock.now());
        // Negative ids mark the rows that would be new.
        let mut ids = IdAllocator { last_id: i64::MIN };
        let batch =
            load_and_decide(&self.node.readers, &topology, &[&message], &mut ids, now).await;
        let mut result =
            batch?.results.pop().ok_or_else(|| Error::internal("no routing result"))?;
        if result.outcome != Outcome::Duplicate {
            result.message_id = None;
        }
        for decision in &mut result.decisions {
            decision.session_id.take_if(|id| id.0 < 0);
        }
        Ok(result)
    }
}

async fn load_and_decide(
    db: &impl ConnectionTrait,
    topology: &Topology,
    messages: &[&Inbound],
    ids: &mut IdAllocator,
    now: Timestamp,
) -> Result<RoutedBatch> {
    let chats = resolve_chats(topology, messages);
    let batch = RoutingBatch::new(topology, messages, &chats);
    let keys = batch.list_state_keys();
    let mut state = batch_sql::reads::load_routing_state(db, &keys).await?;
    state.approvals = approvals::load_pending(db, &keys.approval_chats).await?;
    load_edited_messages(db, &keys, &mut state).await?;
    state.quoted_rows = quoted_rows::load_quoted_rows(db, topology, messages).await?;
    state.usage = usage::load_totals(db, batch.list_usage_keys(now)).await?;
    Ok(batch.decide(state, ids, now))
}

/// Adds to `state` where the messages are stored that this batch's edits change.
async fn load_edited_messages(
    db: &impl ConnectionTrait,
    keys: &StateKeys<'_>,
    state: &mut StoredState,
) -> Result<()> {
    use message::Column::{ExternalId, Fingerprint, Id, MessagingGroupId};
    if keys.edited_messages.is_empty() {
        return Ok(());
    }
    let versions = message::Entity::find()
        .filter(has_any(db, ExternalId, keys.edited_messages.iter().map(|it| &it.external_id)))
        .filter(has_any(db, MessagingGroupId, keys.edited_messages.iter().map(|it| &it.chat_id)))
        .filter(Fingerprint.is_not_null())
        .order_by_asc(Id);
    let mut keys_by_message: HashMap<entity::MessageId, _> = HashMap::new();
    for row in with_timeout(versions.all(db)).await? {
        if let Some(key) =
            MessageKey::of_stored(&row).filter(|key| keys.edited_messages.contains(key))
        {
            let edited = state.edited_messages.entry(key.clone()).or_default();
            edited.is_held |= row.outcome == MessageOutcome::Held;
            MessageVersion::new(&row, row.sent_at).record_in(&mut edited.latest_version);
            keys_by_message.insert(row.id, key);
        }
    }
    let deliveries = delivery::Entity::find()
        .filter(has_any(db, delivery::Column::MessageId, keys_by_message.keys().copied()))
        .find_also_related(session::Entity);
    for (delivery, session) in with_timeout(deliveries.all(db)).await? {
        let Some(session) = session.filter(|it| it.status == SessionStatus::Active) else {
            continue;
        };
        let edited = state.edited_messages.entry(keys_by_message[&delivery.message_id].clone());
        edited.or_default().session_keys.push(SessionKey::of_session(&session));
        state.sessions.push(session);
    }
    Ok(())
}

async fn release_message(tx: &Tx, message: message::Model) -> Result<()> {
    let changes = message::ActiveModel {
        id: Unchanged(message.id),
        outcome: Set(message.outcome),
        decisions: Set(message.decisions),
        quotations: Set(message.quotations),
        approval_id: Set(None),
        ..Default::default()
    };
    message::Entity::update(changes).exec(&tx.db).await?;
    Ok(())
}

/// Inserts the new chats, and fills in the name and `is_group` of known ones.
async fn register_chats(tx: &mut Tx, chats: Vec<Chat>) -> Result<()> {
    if chats.is_empty() {
        return Ok(());
    }
    tx.edit(|draft| {
        for chat in chats {
            if draft.chats.get(&chat.id).is_none() {
                draft.create(chat)?;
                continue;
            }
            let fill_in = |stored: &mut Chat| {
                stored.is_group = stored.is_group.or(chat.is_group);
                stored.name = stored.name.take().or(chat.name);
                Ok(())
            };
            // A row from direct SQL can fail the API's validation, which must not drop a message.
            if let Err(error) = draft.update(&chat.id, None, fill_in) {
                tracing::warn!(%error, chat_id = %chat.id, "cannot save the chat's name and kind");
            }
        }
        Ok(())
    })
    .await
}
