//! What identifies an erased message, so that its redelivery is a duplicate.

use sea_orm::entity::prelude::*;

use crate::{MessageId, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "erased_messages")]
pub struct Model {
    /// Not a foreign key: the row outlasts the deletion of the message's chat.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: MessageId,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
    pub external_id: String,
    /// `None` matches every sender.
    pub sender_hash: Option<i64>,
    pub received_at: Timestamp,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
