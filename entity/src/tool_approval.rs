//! A running turn's request to use a tool.

use sea_orm::entity::prelude::*;

use crate::{ApprovalId, MessagingGroupId, SessionId, Timestamp, TurnId};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "tool_approvals")]
pub struct Model {
    /// `/approve` takes this id or that of a sender's approval. Both come from one counter.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ApprovalId,
    pub turn_id: TurnId,
    pub session_id: SessionId,
    /// Unique within the turn.
    pub request_key: String,
    /// The chat that shows it, if any does.
    pub messaging_group_id: Option<MessagingGroupId>,
    pub thread_id: Option<String>,
    pub title: String,
    pub detail: Option<String>,
    /// Unset until someone answers, and after it has expired.
    pub is_approved: Option<bool>,
    pub decided_by: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub decided_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::turn::Entity",
        from = "Column::TurnId",
        to = "crate::turn::Column::Id",
        on_delete = "Cascade"
    )]
    Turn,
}

impl ActiveModelBehavior for ActiveModel {}
