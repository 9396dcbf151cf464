//! An agent of `patchbay.toml`, as one node last reported it.

use sea_orm::entity::prelude::*;

use crate::{SupervisedAgentState, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "supervised_agents")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub node_key: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub agent_slug: String,
    pub node_name: String,
    pub protocol: String,
    pub sandbox: String,
    pub state: SupervisedAgentState,
    pub restart_count: i32,
    pub last_error: Option<String>,
    /// After this time it counts as stopped.
    pub lease_until: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
