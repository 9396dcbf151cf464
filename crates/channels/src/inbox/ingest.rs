//! Parses and stores a connector's events. An event is either applied or stored as a failed event.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Inbox;
use crate::connector::{Event, MessageChunk};
use crate::decode::format_scalar;
use crate::error::ConnectorError;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::message::MessageInput;
use patchbay_core::routing::pairing::{Pairing, PairingAttempt};
use patchbay_service::connectors::AccountKey;
use patchbay_service::failed_events::NewFailedEvent;

const PAIRING_CONFIRMATION: &str =
    "Paired. You are the owner, and this chat now reaches your agent.";

/// The permanent errors of a batch, by payload index.
#[derive(Default)]
struct PayloadErrors(BTreeMap<usize, ConnectorError>);

impl PayloadErrors {
    /// Records a permanent error for the payload at `index`. A transient error is returned, so that
    /// the platform gets no acknowledgement and delivers the batch again.
    fn check<T>(
        &mut self,
        index: usize,
        result: Result<T, impl Into<ConnectorError>>,
    ) -> Result<Option<T>, ConnectorError> {
        match result.map_err(Into::into) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_permanent() => {
                self.0.entry(index).or_insert(error);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

/// Consecutive events that are written together, each with its payload index.
#[derive(Default)]
struct PendingWrites {
    messages: Vec<(usize, MessageInput)>,
    linked_chats: Vec<(usize, [ChatAddress; 2])>,
}

impl Inbox {
    /// Returns once every payload is committed. Only then may the platform get an acknowledgement.
    pub(crate) async fn ingest(&self, payloads: &[Value]) -> Result<(), ConnectorError> {
        let errors = self.apply_payloads(payloads).await?;
        let failures = errors.into_iter().map(|(index, error)| (payloads[index].clone(), error));
        self.store_failed_events(failures.collect()).await
    }

    pub(crate) async fn store_failed_events(
        &self,
        failures: Vec<(Value, ConnectorError)>,
    ) -> Result<(), ConnectorError> {
        let Some((_, last_error)) = failures.last() else { return Ok(()) };
        let failed_events = failures.iter().map(|(payload, error)| NewFailedEvent {
            sender: self.connector.find_sender(payload).and_then(format_scalar),
            payload: payload.to_string(),
            error: error.to_string(),
        });
        let evicted_count =
            self.service.insert_failed_events(&self.key, failed_events.collect()).await?;
        let mut message = format!("an event failed and is listed under failures: {last_error}");
        if evicted_count > 0 {
            message += &format!("; the storage limit evicted {evicted_count} older failed events");
        }
        self.record_error(&message).await;
        Ok(())
    }

    /// Applies `payloads` in order. Returns the permanent errors by index.
    pub(crate) async fn apply_payloads(
        &self,
        payloads: &[Value],
    ) -> Result<BTreeMap<usize, ConnectorError>, ConnectorError> {
        let (mut errors, mut pending) = (PayloadErrors::default(), PendingWrites::default());
        for (index, payload) in payloads.iter().enumerate() {
            // A message's text and fingerprint must not depend on the order of a platform's keys.
            let mut payload = payload.clone();
            payload.sort_all_objects();
            let events = errors.check(index, self.connector.parse_event(&payload, self).await)?;
            for event in events.into_iter().flatten() {
                self.apply_event(index, event, &mut pending, &mut errors).await?;
            }
        }
        self.flush(&mut pending, &mut errors).await?;
        Ok(errors.0)
    }

    async fn apply_event(
        &self,
        index: usize,
        event: Event,
        pending: &mut PendingWrites,
        errors: &mut PayloadErrors,
    ) -> Result<(), ConnectorError> {
        match event {
            Event::Message(mut message) => {
                message.account = Some(self.key.account.clone());
                message.is_from_connector = true;
                if errors.check(index, self.redeem_pairing_code(&message).await)? == Some(false) {
                    pending.messages.push((index, *message));
                }
            }
            Event::IdentitiesLinked(ids) => {
                pending.linked_chats.push((index, ids.map(|id| self.to_address(&id))));
            }
            Event::ChatIdChanged { from, to } => {
                self.flush(pending, errors).await?;
                errors.check(index, self.move_chat(&from, &to).await)?;
            }
            Event::UserIdChanged { from, to } => {
                self.flush(pending, errors).await?;
                let (from, to) = (self.to_address(&from), self.to_address(&to));
                errors.check(index, self.service.change_user_id(from, to).await)?;
            }
            Event::ReplyBounced { external_id, cause } => {
                self.record_error(&format!("a reply was not delivered: {cause}")).await;
                if let Some(id) = external_id {
                    let AccountKey { platform, account } = &self.key;
                    let result = self.service.bounce_outbound(platform, account, &id, cause).await;
                    errors.check(index, result)?;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn move_chat(&self, from: &str, to: &str) -> Result<(), ConnectorError> {
        Ok(self.service.move_chat(self.to_address(from), self.to_address(to)).await?)
    }

    async fn flush(
        &self,
        pending: &mut PendingWrites,
        errors: &mut PayloadErrors,
    ) -> Result<(), ConnectorError> {
        let PendingWrites { messages, linked_chats } = std::mem::take(pending);
        // Before routing for a chat that is stored under its other id, and afterwards for a new one.
        self.link_direct_chats(&linked_chats, errors).await?;
        for batch in messages.chunks(patchbay_core::limits::MAX_BATCH_SIZE) {
            let (indexes, inputs): (Vec<_>, _) = batch.iter().cloned().unzip();
            for (index, result) in indexes.into_iter().zip(self.service.route_all(inputs).await?) {
                errors.check(index, result)?;
            }
        }
        self.link_direct_chats(&linked_chats, errors).await
    }

    /// Writes all pairs in one transaction. If that fails, writes each alone to find the invalid ones.
    async fn link_direct_chats(
        &self,
        linked_chats: &[(usize, [ChatAddress; 2])],
        errors: &mut PayloadErrors,
    ) -> Result<(), ConnectorError> {
        let pairs = linked_chats.iter().map(|(_, pair)| pair.clone()).collect();
        if !linked_chats.is_empty() && self.service.link_direct_chats(pairs).await.is_err() {
            for (index, pair) in linked_chats {
                errors.check(*index, self.service.link_direct_chats(vec![pair.clone()]).await)?;
            }
        }
        Ok(())
    }

    /// Returns `true` if `message` contains the account's pairing code, which no agent may see.
    async fn redeem_pairing_code(&self, message: &MessageInput) -> Result<bool, ConnectorError> {
        let Some(attempt) = PairingAttempt::of(message) else { return Ok(false) };
        let pairing = self.service.pair(attempt, message.clone()).await?;
        if let (Pairing::Paired, Some((_, chat))) = (pairing, message.chat.split_once(':')) {
            let (connector, chat, thread) =
                (self.connector.clone(), chat.to_owned(), message.thread_id.clone());
            let answered_message = message.clone().validate()?.row;
            tokio::spawn(async move {
                let confirmation = MessageChunk {
                    answered_message: Some(&answered_message),
                    chat: &chat,
                    thread: thread.as_deref(),
                    text: PAIRING_CONFIRMATION,
                    idempotency_key: &uuid::Uuid::new_v4().to_string(),
                    ..MessageChunk::default()
                };
                if let Err(error) = connector.send(&confirmation).await {
                    tracing::warn!(%error, "cannot send the pairing confirmation");
                }
            });
        }
        Ok(matches!(pairing, Pairing::Paired | Pairing::Repeated))
    }
}
