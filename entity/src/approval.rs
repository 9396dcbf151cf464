//! An unknown sender whose messages are held until an operator decides.

use sea_orm::entity::prelude::*;

use crate::{ApprovalId, MessagingGroupId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "approvals")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ApprovalId,
    pub messaging_group_id: MessagingGroupId,
    pub channel_type: String,
    pub sender: String,
    pub sender_name: Option<String>,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::messaging_group::Entity",
        from = "Column::MessagingGroupId",
        to = "crate::messaging_group::Column::Id",
        on_delete = "Cascade"
    )]
    MessagingGroup,
    #[sea_orm(has_many = "crate::message::Entity")]
    Message,
}

impl Related<crate::messaging_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroup.def()
    }
}

impl Related<crate::message::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Message.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
