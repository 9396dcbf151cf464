//! A sender who is admitted to one chat, or blocked there.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{ChatSenderId, MessagingGroupId, Standing, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "chat_senders")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ChatSenderId,
    pub messaging_group_id: MessagingGroupId,
    pub channel_type: String,
    pub platform_id: String,
    pub standing: Standing,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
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
}

impl Related<crate::messaging_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroup.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
