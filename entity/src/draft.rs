//! An unfinished reply, which a chat shows until it is replaced or retracted.

use sea_orm::entity::prelude::*;

use crate::{Classification, DraftId, MessageId, OutboundId, SessionId, Timestamp, TurnId};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "drafts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: DraftId,
    /// No foreign key: a draft is retracted after its session is deleted.
    pub session_id: SessionId,
    /// The turn that may update it. Unset once it is to be replaced or retracted, as is `text`.
    pub turn_id: Option<TurnId>,
    /// The reply that is to replace it.
    pub reply_id: Option<OutboundId>,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
    pub thread_id: Option<String>,
    pub subthread_id: Option<String>,
    pub in_reply_to: Option<MessageId>,
    /// It is first shown when no reply with this key is pending.
    pub ordering_key: String,
    /// The session's taint at the last update.
    pub taint: Classification,
    /// Whether `text` has changed since a channel last leased it.
    pub is_changed: bool,
    /// Whether a channel has claimed it and not reported the result.
    pub is_leased: bool,
    /// When its lease or its pause ends.
    pub ready_at: Timestamp,
    pub attempts: i32,
    /// Consecutive failed attempts.
    pub failures: i32,
    /// The platform's id of its message, once it is shown.
    pub external_id: Option<String>,
    pub created_at: Timestamp,
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
