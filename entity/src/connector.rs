//! The connection of one account to its platform: which node holds it, and its state.

use sea_orm::entity::prelude::*;

use crate::{ConnectorState, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "connectors")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub channel_type: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account: String,
    pub holder: String,
    pub lease_until: Timestamp,
    /// As its last holder left it.
    pub state: ConnectorState,
    pub bot_id: Option<String>,
    pub bot_other_id: Option<String>,
    pub bot_name: Option<String>,
    /// Where the next holder resumes the connection.
    pub resume_state: Option<String>,
    pub last_error: Option<String>,
    pub last_error_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
