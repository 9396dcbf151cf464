//! A platform event that a connector could not read or route.

use sea_orm::entity::prelude::*;

use crate::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "failed_events")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub channel_type: String,
    pub account: String,
    pub sender: Option<String>,
    /// `None` if the event exceeded the size limit.
    pub payload: Option<String>,
    pub payload_bytes: i64,
    pub error: String,
    pub attempts: i32,
    pub retry_requested_at: Option<Timestamp>,
    pub created_at: Timestamp,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
