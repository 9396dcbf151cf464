//! Permission for one agent to put questions to another.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, AgentLinkId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "agent_links")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AgentLinkId,
    pub from_agent_group_id: AgentGroupId,
    pub to_agent_group_id: AgentGroupId,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::FromAgentGroupId",
        to = "crate::agent_group::Column::Id",
        on_delete = "Cascade"
    )]
    From,
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::ToAgentGroupId",
        to = "crate::agent_group::Column::Id",
        on_delete = "Cascade"
    )]
    To,
}

impl ActiveModelBehavior for ActiveModel {}
