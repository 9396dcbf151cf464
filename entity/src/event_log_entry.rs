//! An event that a subscription can replay.

use sea_orm::entity::prelude::*;

use crate::{MessagingGroupId, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "event_log")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub kind: EventKind,
    /// The id of the row that `kind` refers to. No foreign key: the row may have been deleted.
    pub row_id: i64,
    /// Set for an escalation.
    pub messaging_group_id: Option<MessagingGroupId>,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "kebab-case")]
pub enum EventKind {
    /// A message was routed. It is logged only for a message that had been held.
    Message,
    /// A session changed. Its creation is not logged.
    Session,
    Approval,
    DeadTurn,
    UndeliverableReply,
    /// `row_id` is the session that escalated.
    Escalation,
    /// An entry of the audit log, which is never logged again here.
    Topology,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
