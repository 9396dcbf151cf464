//! An agent: one workspace, one memory, one set of instructions.

use sea_orm::JsonValue;
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{AgentGroupId, Classification, JsonText, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "agent_groups")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AgentGroupId,
    pub slug: String,
    /// Unset means the slug.
    pub name: Option<String>,
    pub description: Option<String>,
    pub instructions: Option<String>,
    pub model: Option<String>,
    pub tool_profile: Option<String>,
    pub tools_allow: JsonText<ToolNames>,
    pub tools_deny: JsonText<ToolNames>,
    pub classification_ceiling: Classification,
    pub is_main: bool,
    pub escalation_marker: Option<String>,
    pub reset_idle_minutes: Option<i32>,
    pub reset_daily_hour: Option<i32>,
    /// An IANA zone for `reset_daily_hour`.
    pub reset_time_zone: String,
    /// An IANA zone for schedules and prompts.
    pub time_zone: Option<String>,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<JsonValue>")]
pub struct ToolNames(pub Vec<String>);

/// Direct SQL can put other values among the names, and they must not invalidate a deny list.
impl From<Vec<JsonValue>> for ToolNames {
    fn from(values: Vec<JsonValue>) -> Self {
        Self(values.iter().filter_map(|value| value.as_str().map(str::to_owned)).collect())
    }
}

impl From<Vec<String>> for JsonText<ToolNames> {
    fn from(names: Vec<String>) -> Self {
        Self(ToolNames(names))
    }
}

impl ToolNames {
    pub fn to_vec(&self) -> Vec<String> {
        self.0.clone()
    }
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(has_many = "crate::messaging_group_agent::Entity")]
    MessagingGroupAgent,
    #[sea_orm(has_many = "crate::pairing_code::Entity")]
    PairingCode,
    #[sea_orm(has_many = "crate::person_role::Entity")]
    PersonRole,
    #[sea_orm(has_many = "crate::routing_rule::Entity")]
    RoutingRule,
    #[sea_orm(has_many = "crate::schedule::Entity")]
    Schedule,
    #[sea_orm(has_many = "crate::session::Entity")]
    Session,
    #[sea_orm(has_many = "crate::token::Entity")]
    Token,
}

impl Related<crate::messaging_group_agent::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroupAgent.def()
    }
}

impl Related<crate::pairing_code::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::PairingCode.def()
    }
}

impl Related<crate::person_role::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::PersonRole.def()
    }
}

impl Related<crate::routing_rule::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::RoutingRule.def()
    }
}

impl Related<crate::schedule::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Schedule.def()
    }
}

impl Related<crate::session::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Session.def()
    }
}

impl Related<crate::token::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Token.def()
    }
}

/// Through the wirings.
impl Related<crate::messaging_group::Entity> for Entity {
    fn to() -> RelationDef {
        crate::messaging_group_agent::Relation::MessagingGroup.def()
    }

    fn via() -> Option<RelationDef> {
        Some(Relation::MessagingGroupAgent.def())
    }
}

impl ActiveModelBehavior for ActiveModel {}
