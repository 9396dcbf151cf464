//! A person's id on one platform.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{IdentityId, PersonId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "identities")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: IdentityId,
    pub person_id: PersonId,
    pub channel_type: String,
    pub platform_id: String,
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
}

impl Related<crate::person::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Person.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
