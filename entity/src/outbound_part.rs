//! The platform's id of one part of a split reply. The reply's own row has the id of the last part.

use sea_orm::entity::prelude::*;

use crate::OutboundId;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "outbox_parts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub outbound_id: OutboundId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub external_id: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "crate::outbound::Entity",
        from = "Column::OutboundId",
        to = "crate::outbound::Column::Id",
        on_delete = "Cascade"
    )]
    Outbound,
}

impl Related<crate::outbound::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Outbound.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
