//! The code with which someone becomes the owner, by sending it to an account's bot.

use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{AgentGroupId, JsonText, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "pairing_codes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub channel_type: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account: String,
    pub agent_group_id: AgentGroupId,
    pub code_hash: String,
    pub expires_at: Timestamp,
    pub failed_attempts: JsonText<Vec<FailedAttempt>>,
    /// What identifies the message that used it.
    pub redeemed_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedAttempt {
    pub sender: String,
    /// A hash that is the same when the platform delivers the message again.
    pub message: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::AgentGroupId",
        to = "crate::agent_group::Column::Id",
        on_delete = "Cascade"
    )]
    AgentGroup,
}

impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::AgentGroup.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
