//! A second address of a chat.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{ChatAliasId, MessagingGroupId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "chat_aliases")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ChatAliasId,
    pub messaging_group_id: MessagingGroupId,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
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
