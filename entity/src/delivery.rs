//! One message in one session. Only `cancelled_turn_id` ever changes.

use sea_orm::entity::prelude::*;

use crate::{MessageId, SessionId, TurnId};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "deliveries")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub session_id: SessionId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub seq: i64,
    pub message_id: MessageId,
    pub wake: bool,
    /// A digest of the chat and thread, so that a turn's end is found without reading messages.
    pub turn_group_hash: i64,
    /// The size of the message in a response, so that a turn is bounded without reading messages.
    pub content_bytes: i32,
    /// How long after the message its turn waits for a further one.
    pub debounce_ms: i32,
    /// Set if it was cancelled while it waited. No later turn holds it.
    pub cancelled_turn_id: Option<TurnId>,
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
        belongs_to = "crate::message::Entity",
        from = "Column::MessageId",
        to = "crate::message::Column::Id",
        on_delete = "Cascade"
    )]
    Message,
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

impl ActiveModelBehavior for ActiveModel {}
