//! A prompt that wakes a session at set times.

use sea_orm::entity::prelude::*;

use crate::{
    AgentGroupId, Classification, MessageId, MessagingGroupId, ScheduleId, ScheduleKind,
    ScheduleStatus, SessionId, Timestamp, TurnId,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "schedules")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ScheduleId,
    pub agent_group_id: AgentGroupId,
    /// The session that it woke last. After a reset it moves on to the next with the same key.
    pub session_id: SessionId,
    pub session_key: String,
    /// With the next four, where its replies go.
    pub messaging_group_id: MessagingGroupId,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
    pub thread_id: Option<String>,
    /// Whether the session held a message from that chat, which lets it write there.
    pub received_from_chat: bool,
    pub prompt: String,
    /// The message whose turn made it.
    pub cause_id: Option<MessageId>,
    /// That turn, which erasure follows.
    pub from_turn_id: Option<TurnId>,
    /// With `has_untrusted_sender`, what its author knew; the prompt brings both into the session.
    pub taint: Classification,
    pub has_untrusted_sender: bool,
    pub kind: ScheduleKind,
    pub value: String,
    pub time_zone: String,
    pub status: ScheduleStatus,
    /// Why Patchbay paused it.
    pub error: Option<String>,
    /// Unset once done.
    pub next_run_at: Option<Timestamp>,
    pub last_run_at: Option<Timestamp>,
    pub runs: i64,
    /// The delivery of its last run.
    pub last_seq: i64,
    /// How many runs have piled up since the session last caught up with them.
    pub backlog: i32,
    pub created_at: Timestamp,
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
    #[sea_orm(
        belongs_to = "crate::messaging_group::Entity",
        from = "Column::MessagingGroupId",
        to = "crate::messaging_group::Column::Id",
        on_delete = "Cascade"
    )]
    MessagingGroup,
    /// Not enforced by a foreign key.
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::AgentGroupId",
        to = "crate::agent_group::Column::Id",
        skip_fk
    )]
    AgentGroup,
}

impl Related<crate::session::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Session.def()
    }
}

impl Related<crate::messaging_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroup.def()
    }
}

impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::AgentGroup.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
