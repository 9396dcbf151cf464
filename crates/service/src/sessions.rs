//! Sessions. A method that takes a session's row relies on the caller having been given that row.

use entity::{Classification, MessageId, SessionId, delivery, message, session};

use super::access::restrict_to_agent;
use super::{AuthorizedListing, Redacted, Service};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_store::repositories::lists::{
    self, HistoryEntry, HistoryRequest, Page, Position, SessionFilter, TimeRange,
};
use patchbay_store::repositories::sessions::{self, SessionAction, SessionUpdate};

impl Redacted for session::Model {}
impl Redacted for delivery::Model {}

impl Service {
    pub fn list_sessions(
        &self,
        filter: SessionFilter,
    ) -> Result<AuthorizedListing<session::Model>> {
        let agent_id = restrict_to_agent(self.access.require_agent_read()?, filter.agent_id)?;
        Ok(AuthorizedListing(SessionFilter { agent_id, ..filter }.listing(self.get_backend())))
    }

    /// A session that the caller may not see is none.
    pub async fn get_session(&self, id: SessionId) -> Result<Option<session::Model>> {
        let own = self.access.require_agent_read()?;
        Ok(self
            .read::<session::Model>(id)
            .await?
            .filter(|session| own.is_none_or(|own| own == session.agent_group_id)))
    }

    pub fn list_deliveries(
        &self,
        session: &session::Model,
        wake: Option<bool>,
        range: TimeRange,
    ) -> AuthorizedListing<delivery::Model> {
        AuthorizedListing(lists::deliveries(session.id, wake, range))
    }

    pub async fn get_delivered_message(
        &self,
        delivery: &delivery::Model,
    ) -> Result<message::Model> {
        self.read(delivery.message_id)
            .await?
            .ok_or_else(|| Error::not_found("message", delivery.message_id))
    }

    /// Deliveries and replies, newest first.
    pub async fn load_history(
        &self,
        session: &session::Model,
        request: &HistoryRequest,
    ) -> Result<Page<HistoryEntry, Position>> {
        Ok(self.store.reads.load_history(session.id, request).await?.map(|entry| match entry {
            HistoryEntry::Reply(reply) => HistoryEntry::Reply(Box::new(reply.redacted(self))),
            delivery => delivery,
        }))
    }

    pub async fn list_erased_messages(&self, session: &session::Model) -> Result<Vec<MessageId>> {
        sessions::list_erased_messages(&self.store, session).await
    }

    pub async fn get_session_state(&self, session: &session::Model) -> Result<Option<String>> {
        if self.access.can_read_text() {
            self.store.reads.load_session_state(session.id).await
        } else {
            Ok(None)
        }
    }

    pub async fn reset_session(&self, id: SessionId) -> Result<session::Model> {
        self.access.require_admin()?;
        self.update_session(id, SessionAction::Reset).await
    }

    pub async fn raise_taint(
        &self,
        id: SessionId,
        level: Classification,
    ) -> Result<session::Model> {
        self.update_session(id, SessionAction::RaiseTaint(level)).await
    }

    pub async fn set_session_state(
        &self,
        id: SessionId,
        state: Option<String>,
    ) -> Result<session::Model> {
        let state = state
            .map(|state| limits::sanitize_text("state", state, limits::MAX_METADATA_BYTES))
            .transpose()?;
        self.update_session(id, SessionAction::SetState(state)).await
    }

    async fn update_session(&self, id: SessionId, action: SessionAction) -> Result<session::Model> {
        self.write(SessionUpdate { id, only_agent: self.access.require_worker()?, action }).await
    }
}
