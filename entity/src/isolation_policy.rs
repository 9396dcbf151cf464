//! Two sets of chats that must stay isolated from each other.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{IsolationPolicyId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "isolation_policies")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: IsolationPolicyId,
    pub name: String,
    /// A JSON object with the keys of the API's `ChatSelectorInput`.
    pub first_selector: String,
    pub second_selector: String,
    pub min_level: i32,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
