//! One change to a configuration row, written by a trigger. Nodes replay these to stay current.

use sea_orm::entity::prelude::*;

use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_log")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub revision: i64,
    pub changed_at: Timestamp,
    pub actor: String,
    pub table_name: String,
    pub row_id: String,
    /// The row as JSON; unset when it was created.
    pub old_row: Option<String>,
    /// The row as JSON; unset when it was deleted.
    pub new_row: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
