//! What happened in one minute, for the activity chart.

use sea_orm::entity::prelude::*;

use crate::{MessageId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "activity_samples")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub started_at: Timestamp,
    pub delivered: i64,
    pub held: i64,
    pub dropped: i64,
    /// The most sessions that were seen waiting for a worker.
    pub waiting_turns: i64,
    /// The longest that one of them had waited, in milliseconds.
    pub longest_wait: i64,
    /// Messages up to this one have been counted.
    pub last_message_id: MessageId,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
