//! A file that was uploaded for replies.

use sea_orm::DerivePartialModel;
use sea_orm::entity::prelude::*;

use crate::{FileId, SessionId, Timestamp, TurnId};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "files")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: FileId,
    /// Unset for an operator's file, as is `turn_id`.
    pub session_id: Option<SessionId>,
    pub turn_id: Option<TurnId>,
    pub name: String,
    pub mime_type: String,
    pub byte_count: i64,
    /// In hexadecimal.
    pub sha256: String,
    pub created_at: Timestamp,
    #[sea_orm(column_type = "Blob")]
    pub content: Vec<u8>,
}

/// A file without its content.
#[derive(Clone, Debug, PartialEq, Eq, DerivePartialModel)]
#[sea_orm(entity = "Entity")]
pub struct Metadata {
    pub id: FileId,
    pub turn_id: Option<TurnId>,
    pub name: String,
    pub mime_type: String,
    pub byte_count: i64,
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::session::Entity",
        from = "Column::SessionId",
        to = "crate::session::Column::Id",
        on_delete = "Cascade"
    )]
    Session,
}

impl Related<crate::session::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Session.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
