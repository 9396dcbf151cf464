//! One attempt by a worker at a run of a session's deliveries.

use sea_orm::entity::prelude::*;

use crate::{MessageId, SessionId, Timestamp, TurnId, TurnStatus};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "turns")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: TurnId,
    pub session_id: SessionId,
    pub first_seq: i64,
    /// Context before this is left out of the turn.
    pub context_seq: i64,
    pub last_seq: i64,
    /// The last waking message, which a plain reply answers.
    pub message_id: MessageId,
    pub attempt: i32,
    pub status: TurnStatus,
    pub claimed_at: Timestamp,
    pub lease_until: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub error: Option<String>,
    pub exit_code: Option<i32>,
    pub log: Option<String>,
    /// The number of context messages that exceeded the limit of a turn.
    pub omitted_count: i32,
    /// Set by its first draft, so that no other turn's replies look for one.
    pub has_draft: bool,
    /// Including cached tokens.
    pub input_tokens: Option<i32>,
    pub output_tokens: Option<i32>,
    /// In millionths of a US dollar.
    pub cost_micros: Option<i64>,
}

impl Model {
    /// False for the record of messages that were cancelled before a worker claimed them.
    pub fn was_leased(&self) -> bool {
        self.status != TurnStatus::Cancelled || self.lease_until != self.claimed_at
    }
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
        belongs_to = "crate::message::Entity",
        from = "Column::MessageId",
        to = "crate::message::Column::Id",
        skip_fk
    )]
    Message,
    #[sea_orm(has_many = "crate::outbound::Entity")]
    Outbound,
}

impl Related<crate::session::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Session.def()
    }
}

impl Related<crate::message::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Message.def()
    }
}

impl Related<crate::outbound::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Outbound.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
