//! An API token. Revoking one deletes its row.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, Timestamp, TokenId, TokenRole};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "tokens")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: TokenId,
    pub name: String,
    pub role: TokenRole,
    pub agent_group_id: Option<AgentGroupId>,
    pub channel_type: Option<String>,
    /// SHA-256, in hex.
    pub secret_hash: String,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub expires_at: Option<Timestamp>,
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
