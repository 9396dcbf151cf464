//! An expiring counter for sticky mentions, the loop guard and wake limits.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, DeriveEntityModel)]
#[sea_orm(table_name = "routing_counters")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub counter_key: String,
    pub hit_count: i32,
    pub started_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
