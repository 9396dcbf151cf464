//! A wiring: this agent receives the messages of this chat.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, JsonDocument, MessagingGroupId, SessionMode, Timestamp, WiringId};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "messaging_group_agents")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: WiringId,
    pub agent_group_id: AgentGroupId,
    pub messaging_group_id: MessagingGroupId,
    pub session_mode: SessionMode,
    pub session_name: Option<String>,
    /// Rules that are invalid disable the wiring.
    pub trigger_rules: JsonDocument,
    pub priority: i32,
    pub fallthrough: bool,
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
    #[sea_orm(
        belongs_to = "crate::messaging_group::Entity",
        from = "Column::MessagingGroupId",
        to = "crate::messaging_group::Column::Id",
        on_delete = "NoAction"
    )]
    MessagingGroup,
}

impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::AgentGroup.def()
    }
}

impl Related<crate::messaging_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroup.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
