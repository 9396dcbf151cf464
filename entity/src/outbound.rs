//! A reply on its way to a chat.

use sea_orm::entity::prelude::*;

use crate::{
    BlockReason, Classification, FileId, MessageId, NoticeKind, OutboundId, OutboundStatus,
    SessionId, Timestamp, TurnId,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "outbox")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: OutboundId,
    /// Unset for a notice, and for an operator's reply.
    pub session_id: Option<SessionId>,
    pub turn_id: Option<TurnId>,
    /// Whether `completeTurn` wrote it, so that a repeat can return it.
    pub completes_turn: bool,
    /// The `seq` of the delivery that it follows in the session's history.
    pub after_seq: i64,
    pub in_reply_to: Option<MessageId>,
    /// Set if Patchbay itself wrote it.
    pub notice_kind: Option<NoticeKind>,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
    pub thread_id: Option<String>,
    /// The chat and thread within which order is kept.
    pub ordering_key: String,
    pub text: String,
    /// The session's taint when it was written.
    pub taint: Classification,
    pub bypass_pause: bool,
    /// An admin has released it for a listen-only chat.
    pub bypass_listen_only: bool,
    /// An admin has released it for a chat of lower classification.
    pub bypass_write_down: bool,
    pub status: OutboundStatus,
    pub block_reason: Option<BlockReason>,
    /// When a channel may next claim it. Only the first pending reply of an `ordering_key` has one.
    pub ready_at: Option<Timestamp>,
    pub attempts: i32,
    /// How many parts of a split reply have gone out.
    pub parts_sent: i32,
    pub error: Option<String>,
    pub external_id: Option<String>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// The `subthread_id` of the message that it answers.
    pub subthread_id: Option<String>,
    /// The file that it sends. `text` is then only a label.
    pub file_id: Option<FileId>,
    /// Whether it was written to replace a draft.
    pub has_draft: bool,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::session::Entity",
        from = "Column::SessionId",
        to = "crate::session::Column::Id",
        on_delete = "Cascade"
    )]
    Session,
    /// Not enforced by a foreign key.
    #[sea_orm(
        belongs_to = "crate::turn::Entity",
        from = "Column::TurnId",
        to = "crate::turn::Column::Id",
        skip_fk
    )]
    Turn,
}

impl Related<crate::session::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Session.def()
    }
}

impl Related<crate::turn::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Turn.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
