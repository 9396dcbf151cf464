//! A role that a person holds with one agent, or with all.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, PersonId, PersonRoleId, Role, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "person_roles")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: PersonRoleId,
    pub person_id: PersonId,
    pub agent_group_id: Option<AgentGroupId>,
    pub role: Role,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::person::Entity",
        from = "Column::PersonId",
        to = "crate::person::Column::Id",
        on_delete = "Cascade"
    )]
    Person,
    #[sea_orm(
        belongs_to = "crate::agent_group::Entity",
        from = "Column::AgentGroupId",
        to = "crate::agent_group::Column::Id",
        on_delete = "Cascade"
    )]
    AgentGroup,
}

impl Related<crate::person::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Person.def()
    }
}

impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::AgentGroup.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
