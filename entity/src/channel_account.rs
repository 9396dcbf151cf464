//! One bot on one platform. It never holds the bot's secret.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{ChannelAccountId, Classification, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "channel_accounts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ChannelAccountId,
    pub channel_type: String,
    pub account: String,
    pub name: Option<String>,
    /// The level of this account's chats that set none.
    pub classification: Option<Classification>,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
