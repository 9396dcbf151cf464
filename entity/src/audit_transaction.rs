//! The start of one transaction's entries in the audit log. They end where the next one starts.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_transactions")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub first_revision: i64,
    /// Set for a revert: the range of revisions that it undid.
    pub reverted_from: Option<i64>,
    pub reverted_to: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
