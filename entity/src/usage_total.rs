//! The usage of one agent, chat or sender in one day or month.

use sea_orm::entity::prelude::*;

use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "usage_totals")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub usage_key: String,
    pub tokens: i64,
    /// In millionths of a US dollar.
    pub cost_micros: i64,
    pub expires_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
