//! A message, with the decisions that were made about it.

use sea_orm::JsonValue;
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    ApprovalId, Decision, DropReason, JsonText, MessageId, MessageKind, MessageOutcome,
    MessagingGroupId, Quotation, SessionId, Timestamp, TurnId,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "messages")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: MessageId,
    pub kind: MessageKind,
    pub outcome: MessageOutcome,
    pub reason: Option<DropReason>,
    /// No foreign key: history outlives a chat's row.
    pub messaging_group_id: Option<MessagingGroupId>,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
    pub thread_id: Option<String>,
    pub thread_root: Option<String>,
    pub external_id: Option<String>,
    pub sender: Option<String>,
    pub sender_name: Option<String>,
    pub sender_roles: Option<JsonText<Vec<String>>>,
    pub space: Option<String>,
    /// Unset once dropped or erased.
    pub text: Option<String>,
    pub attachments: Option<JsonText<Vec<Attachment>>>,
    pub metadata: Option<JsonText<JsonValue>>,
    pub is_mention: bool,
    pub is_group: Option<bool>,
    pub is_bot: bool,
    pub context_only: bool,
    pub sent_at: Timestamp,
    pub received_at: Timestamp,
    /// A hash that identifies a redelivery. After an erasure it no longer covers the text.
    pub fingerprint: Option<i64>,
    /// In the order of evaluation.
    pub decisions: JsonText<Vec<Decision>>,
    /// Set while held.
    pub approval_id: Option<ApprovalId>,
    /// Between agents: the session that wrote it.
    pub from_session_id: Option<SessionId>,
    /// Between agents and for a schedule: the turn that wrote the text, which erasure follows.
    pub from_turn_id: Option<TurnId>,
    /// Between agents and for a schedule: the id of the message that led to this one. For a
    /// notice: the id of the reply that it quotes.
    pub cause_id: Option<i64>,
    pub hops: i32,
    /// The part of its thread in which it is answered. It does not affect the session.
    pub subthread_id: Option<String>,
    /// Unset wherever `text` is.
    pub quotations: Option<JsonText<Vec<Quotation>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub name: Option<String>,
    pub mime_type: Option<String>,
    pub url: Option<String>,
    /// The platform's own id of the file.
    pub file_id: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    /// Not enforced by a foreign key.
    #[sea_orm(
        belongs_to = "crate::approval::Entity",
        from = "Column::ApprovalId",
        to = "crate::approval::Column::Id",
        skip_fk
    )]
    Approval,
    /// Not enforced by a foreign key.
    #[sea_orm(
        belongs_to = "crate::messaging_group::Entity",
        from = "Column::MessagingGroupId",
        to = "crate::messaging_group::Column::Id",
        skip_fk
    )]
    MessagingGroup,
    #[sea_orm(has_many = "crate::delivery::Entity")]
    Delivery,
    #[sea_orm(has_many = "crate::turn::Entity")]
    Turn,
}

impl Related<crate::approval::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Approval.def()
    }
}

impl Related<crate::messaging_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroup.def()
    }
}

impl Related<crate::delivery::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Delivery.def()
    }
}

impl Related<crate::turn::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Turn.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
