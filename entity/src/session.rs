//! One conversation of one agent, and the state of its queue.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{
    AgentGroupId, Classification, MessagingGroupId, SessionId, SessionMode, SessionStatus,
    Timestamp, TurnId,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, DeriveEntityModel)]
#[sea_orm(table_name = "sessions")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: SessionId,
    pub agent_group_id: AgentGroupId,
    /// With the agent, what a message must match exactly to enter.
    pub session_key: String,
    pub mode: SessionMode,
    pub status: SessionStatus,
    /// The one chat that feeds it, where there is only one.
    pub messaging_group_id: Option<MessagingGroupId>,
    /// The thread, session name or identities in the key, by mode.
    pub label: Option<String>,
    pub taint: Classification,
    /// Excludes the session from the agent's shared memory.
    pub has_untrusted_sender: bool,
    pub last_seq: i64,
    pub last_wake_seq: i64,
    /// Deliveries up to here belong to a completed, dead or cancelled turn.
    pub done_seq: i64,
    /// When a worker may next claim it; unset while nothing waits. A lease moves it to the lease's end.
    pub ready_at: Option<Timestamp>,
    /// The turn that holds the lease.
    pub turn_id: Option<TurnId>,
    /// Failed attempts at the deliveries now waiting.
    pub failures: i32,
    pub created_at: Timestamp,
    pub last_message_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    /// When messages in it were last erased, so that runners clear their directories.
    pub erased_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::AgentGroupId",
        to = "crate::agent_group::Column::Id",
        on_delete = "NoAction"
    )]
    AgentGroup,
    #[sea_orm(
        belongs_to = "crate::messaging_group::Entity",
        from = "Column::MessagingGroupId",
        to = "crate::messaging_group::Column::Id",
        on_delete = "NoAction"
    )]
    MessagingGroup,
    #[sea_orm(has_many = "crate::delivery::Entity")]
    Delivery,
    #[sea_orm(has_many = "crate::outbound::Entity")]
    Outbound,
    #[sea_orm(has_many = "crate::schedule::Entity")]
    Schedule,
    #[sea_orm(has_one = "crate::session_state::Entity")]
    SessionState,
    #[sea_orm(has_many = "crate::turn::Entity")]
    Turn,
}

impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::AgentGroup.def()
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

impl Related<crate::outbound::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Outbound.def()
    }
}

impl Related<crate::schedule::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Schedule.def()
    }
}

impl Related<crate::session_state::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::SessionState.def()
    }
}

impl Related<crate::turn::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Turn.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
