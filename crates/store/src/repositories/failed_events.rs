//! Platform events that a connector could not read or route, kept for a retry.

use entity::Millis;
use entity::failed_event::{Column, Entity, Model};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
};

use super::connectors::AccountKey;
use crate::Store;
use crate::query::has_any;
use crate::writer::{Actor, Tx};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::DAY;
use patchbay_core::routing::address::Address;

const RETENTION: Millis = 7 * DAY;
const MAX_PAYLOAD_BYTES: usize = 1 << 20;
const MAX_EVENTS_PER_ACCOUNT: usize = 1000;
const MAX_BYTES_PER_ACCOUNT: i64 = 32 << 20;
const MENTIONS_ERASED_PERSON: &str =
    "the event names an erased person and may quote them; review its payload before a retry";

/// No field may contain a NUL character.
pub struct NewFailedEvent {
    pub sender: Option<String>,
    pub payload: String,
    pub error: String,
}

fn match_account(key: &AccountKey) -> Condition {
    Condition::all()
        .add(Column::ChannelType.eq(&key.platform))
        .add(Column::Account.eq(&key.account))
}

impl Store {
    /// Returns the account's oldest event whose retry is pending.
    pub async fn find_pending_failed_event(&self, key: &AccountKey) -> Result<Option<Model>> {
        let pending = match_account(key).add(Column::RetryRequestedAt.is_not_null());
        Ok(Entity::find().filter(pending).order_by_asc(Column::Id).one(&self.node.readers).await?)
    }

    pub async fn delete_expired_failed_events(&self) -> Result<()> {
        let expired = Column::CreatedAt.lt(self.node.clock.now() - RETENTION);
        let query = Entity::find().select_only().column(Column::Id).filter(expired);
        let ids = query.into_tuple().all(&self.node.readers).await?;
        self.delete_failed_events(&Actor::internal("maintenance"), ids).await
    }

    /// Deletes the events that `identities` sent. An event whose sender could not be read is
    /// deleted if its payload contains one of their ids. Another sender's event with such an id
    /// cannot be separated, so it is marked for the operator, and its pending retry is cancelled.
    pub async fn erase_failed_events(&self, actor: &Actor, identities: &[Address]) -> Result<()> {
        for Address { platform, id } in identities {
            let candidates = Entity::find()
                .filter(Column::ChannelType.eq(platform))
                .filter(Column::Sender.eq(id).or(Column::Payload.contains(id)))
                .all(&self.node.readers)
                .await?;
            let (mut own_ids, mut other_ids) = (Vec::new(), Vec::new());
            for event in candidates {
                let has_id = event.payload.is_some_and(|json| contains_id(&json, id));
                match event.sender {
                    Some(sender) if sender == *id => own_ids.push(event.id),
                    None if has_id => own_ids.push(event.id),
                    Some(_) if has_id => other_ids.push(event.id),
                    _ => {}
                }
            }
            self.delete_failed_events(actor, own_ids).await?;
            let mark = Entity::update_many()
                .col_expr(Column::Error, MENTIONS_ERASED_PERSON.into())
                .col_expr(Column::RetryRequestedAt, Expr::null())
                .filter(has_any(&self.node.readers, Column::Id, other_ids));
            self.execute_in_transaction(mark).await?;
        }
        Ok(())
    }

    async fn delete_failed_events(&self, actor: &Actor, ids: Vec<i64>) -> Result<()> {
        for ids in ids.chunks(MAX_EVENTS_PER_ACCOUNT).map(<[i64]>::to_vec) {
            self.writer.transact(actor, |tx| Box::pin(tx.delete_failed_events(ids))).await?;
        }
        Ok(())
    }
}

/// Whether `id` occurs in `text`, other than as part of a longer number or word.
fn contains_id(text: &str, id: &str) -> bool {
    text.match_indices(id).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + id.len()..].starts_with(char::is_alphanumeric)
    })
}

impl Tx {
    /// Stores `events`, except redeliveries of stored ones. Returns how many of the account's oldest
    /// events were evicted to stay within its limits.
    pub async fn insert_failed_events(
        &mut self,
        key: AccountKey,
        events: Vec<NewFailedEvent>,
    ) -> Result<usize> {
        for NewFailedEvent { sender, payload, mut error } in events {
            let payload_bytes = payload.len();
            let payload = (payload_bytes <= MAX_PAYLOAD_BYTES).then_some(payload);
            if let Some(payload) = &payload {
                let duplicate = Entity::find()
                    .filter(match_account(&key))
                    .filter(Column::PayloadBytes.eq(payload_bytes as i64))
                    .filter(Column::Payload.eq(payload));
                if duplicate.one(&self.db).await?.is_some() {
                    continue;
                }
            } else {
                error += &format!(
                    "; the payload of {payload_bytes} bytes exceeds the limit of {MAX_PAYLOAD_BYTES} \
                     and was not stored"
                );
            }
            let row = Model {
                id: self.ids.allocate(),
                channel_type: key.platform.clone(),
                account: key.account.clone(),
                sender,
                payload_bytes: payload.as_ref().map_or(0, String::len) as i64,
                payload,
                error,
                attempts: 1,
                retry_requested_at: None,
                created_at: self.now,
            };
            Entity::insert(row.into_active_model()).exec_without_returning(&self.db).await?;
        }
        self.evict_failed_events(&key).await
    }

    async fn evict_failed_events(&mut self, key: &AccountKey) -> Result<usize> {
        let sizes: Vec<(i64, i64)> = Entity::find()
            .select_only()
            .columns([Column::Id, Column::PayloadBytes])
            .filter(match_account(key))
            .order_by_desc(Column::Id)
            .into_tuple()
            .all(&self.db)
            .await?;
        let (mut total_bytes, mut evicted_ids) = (0, Vec::new());
        for (index, (id, payload_bytes)) in sizes.into_iter().enumerate() {
            total_bytes += payload_bytes;
            if index >= MAX_EVENTS_PER_ACCOUNT || total_bytes > MAX_BYTES_PER_ACCOUNT {
                evicted_ids.push(id);
            }
        }
        let evicted_count = evicted_ids.len();
        self.delete_failed_events(evicted_ids).await.map(|()| evicted_count)
    }

    /// Fails unless every id exists.
    async fn load_failed_events(&self, ids: &[i64]) -> Result<Vec<Model>> {
        let query = Entity::find().filter(Column::Id.is_in(ids.to_vec())).order_by_asc(Column::Id);
        let events = query.all(&self.db).await?;
        match ids.iter().find(|id| events.iter().all(|event| event.id != **id)) {
            Some(id) => Err(Error::not_found("failed event", id)),
            None => Ok(events),
        }
    }

    pub async fn request_failed_event_retries(&mut self, ids: Vec<i64>) -> Result<Vec<Model>> {
        let events = self.load_failed_events(&ids).await?;
        if let Some(Model { id, .. }) = events.iter().find(|event| event.payload.is_none()) {
            return Err(Error::conflict(format!(
                "failed event {id} has no stored payload to retry"
            )));
        }
        let update = Entity::update_many().col_expr(Column::RetryRequestedAt, Expr::val(self.now));
        update.filter(Column::Id.is_in(ids)).exec(&self.db).await?;
        let retry_requested_at = Some(self.now);
        Ok(events.into_iter().map(|event| Model { retry_requested_at, ..event }).collect())
    }

    pub async fn discard_failed_events(&mut self, ids: Vec<i64>) -> Result<Vec<Model>> {
        let events = self.load_failed_events(&ids).await?;
        self.delete_failed_events(ids).await.map(|()| events)
    }

    /// Deletes the event after a successful retry. Otherwise stores `error`.
    pub async fn finish_failed_event_retry(
        &mut self,
        id: i64,
        error: Option<String>,
    ) -> Result<()> {
        let Some(error) = error else { return self.delete_failed_events(vec![id]).await };
        Entity::update_many()
            .col_expr(Column::Error, Expr::val(error))
            .col_expr(Column::Attempts, Expr::col(Column::Attempts).add(1))
            .col_expr(Column::RetryRequestedAt, Expr::val(None::<i64>))
            .filter(Column::Id.eq(id))
            .exec(&self.db)
            .await?;
        Ok(())
    }

    async fn delete_failed_events(&mut self, ids: Vec<i64>) -> Result<()> {
        Entity::delete_many().filter(Column::Id.is_in(ids)).exec(&self.db).await?;
        Ok(())
    }
}
