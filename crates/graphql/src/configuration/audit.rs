//! The audit log.

use async_graphql::Enum;
use async_graphql::{Context, ID, InputObject, Json, Object};
use entity::audit_entry;

use super::revisions::ChangeSet;
use crate::arguments::{Time, chat_id, time};
use crate::connection::{Connection, connection};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::search::resolve_search;
use crate::service;
use crate::subscriptions::get_event_cursor;
use patchbay_core::error::Result;
use patchbay_core::limits::parse_optional_id;
use patchbay_service::{AuthorizedListing, Service};
use patchbay_store::repositories::lists;

/// What was done to a row.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub enum AuditAction {
    /// It was created.
    Create,
    /// It was changed.
    Update,
    /// It was deleted.
    Delete,
}

impl AuditAction {
    pub fn new(existed: bool, remains: bool) -> Self {
        match (existed, remains) {
            (false, _) => Self::Create,
            (true, true) => Self::Update,
            (true, false) => Self::Delete,
        }
    }
}

fn row(json: Option<&str>) -> Option<Json<serde_json::Value>> {
    serde_json::from_str(json?).ok().map(Json)
}

pub struct AuditEntry(pub audit_entry::Model);

/// One change to one row of the configuration.
#[Object]
impl AuditEntry {
    /// Its number. Each change has the next.
    async fn revision(&self) -> i64 {
        self.0.revision
    }

    /// In a subscription, the `after` that resumes it behind this event. Null in a query.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }

    /// When it was made.
    async fn changed_at(&self) -> Time {
        time(self.0.changed_at)
    }

    /// Who made it: `admin`, `token:NAME`, `user:NAME`, `router` for what routing records, or `sql` and PostgreSQL's user.
    async fn actor(&self) -> &str {
        &self.0.actor
    }

    /// The table, such as `messaging_group_agents`.
    async fn table(&self) -> &str {
        &self.0.table_name
    }

    /// The row's id.
    async fn row_id(&self) -> ID {
        ID::from(&self.0.row_id)
    }

    /// What was done.
    async fn action(&self) -> AuditAction {
        AuditAction::new(self.0.old_row.is_some(), self.0.new_row.is_some())
    }

    /// The transaction that it belongs to.
    async fn change_set(&self, ctx: &Context<'_>) -> Result<ChangeSet> {
        service(ctx).get_change_set(self.0.revision).await.map(ChangeSet)
    }

    /// The row's columns before.
    async fn before(&self) -> Option<Json<serde_json::Value>> {
        row(self.0.old_row.as_deref())
    }

    /// The row's columns after.
    async fn after(&self) -> Option<Json<serde_json::Value>> {
        row(self.0.new_row.as_deref())
    }
}

connection! {
    /// A page of the audit log.
    AuditEntryConnection(AuditEntry)
}

/// Narrows the audit log.
#[derive(Clone, Default, InputObject)]
pub struct AuditFilter {
    /// Text in the actor, the table, the row before or after, or the chat or agent that it refers to.
    pub search: Option<String>,
    /// The table.
    pub table: Option<String>,
    /// The row's id.
    pub row_id: Option<ID>,
    /// Who made the change.
    pub actor: Option<String>,
    /// The slug of an agent that the row is, or refers to.
    pub agent: Option<String>,
    /// The address of a chat that the row is, or refers to.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl AuditFilter {
    pub async fn into_listing(
        self,
        service: &Service,
    ) -> Result<AuthorizedListing<audit_entry::Model>> {
        service.list_audit_entries(lists::AuditFilter {
            table: parse_optional_id("table", self.table.as_deref())?,
            row_id: parse_optional_id("rowId", self.row_id.as_ref().map(|id| id.as_str()))?,
            actor: parse_optional_id("actor", self.actor.as_deref())?,
            agent_id: service.resolve_agent_id(self.agent.as_deref()).await?.map(Into::into),
            chat_id: chat_id(service, self.chat.as_deref(), self.account.as_deref())?
                .map(Into::into),
            range: self.range.into(),
            search: resolve_search(service, self.search.as_deref())?,
        })
    }
}

#[derive(Default)]
pub struct AuditQuery;

#[Object]
impl AuditQuery {
    /// Every change to the configuration, by the API or by direct SQL, newest first.
    async fn audit_log(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<AuditFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<AuditEntryConnection> {
        let entries =
            filter.unwrap_or_default().into_listing(service(ctx)).await?.order_by(order_by);
        Connection::stored(service(ctx), entries, first, after, AuditEntry)
            .await
            .map(AuditEntryConnection)
    }
}
