//! Who handles a chat that has no wiring. Every field that is set must match.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, JsonDocument, RoutingRuleId, SenderPolicy, SessionMode, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "routing_rules")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: RoutingRuleId,
    pub agent_group_id: AgentGroupId,
    pub channel_type: Option<String>,
    pub account: Option<String>,
    pub space: Option<String>,
    pub sender_role: Option<String>,
    /// A whole address, such as `slack:U1`.
    pub sender: Option<String>,
    pub is_group: Option<bool>,
    pub priority: i32,
    pub session_mode: SessionMode,
    pub session_name: Option<String>,
    pub trigger_rules: JsonDocument,
    pub sender_policy: SenderPolicy,
    pub enabled: bool,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::AgentGroupId",
        to = "crate::agent_group::Column::Id",
        on_delete = "NoAction"
    )]
    AgentGroup,
}

impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::AgentGroup.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
