//! A limit on the tokens or the cost of an agent, a chat or a sender.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, BudgetId, BudgetPeriod, BudgetScope, MessagingGroupId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "budgets")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: BudgetId,
    pub scope: BudgetScope,
    pub agent_group_id: Option<AgentGroupId>,
    pub messaging_group_id: Option<MessagingGroupId>,
    pub sender: Option<String>,
    pub period: BudgetPeriod,
    pub max_tokens: Option<i32>,
    /// In millionths of a US dollar.
    pub max_cost_micros: Option<i64>,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Model {
    /// Returns the agent's id, the chat's id or the sender. `None` is the default for `scope`.
    pub fn get_subject(&self) -> Option<&str> {
        let id = self.agent_group_id.as_deref().or(self.messaging_group_id.as_deref());
        id.or(self.sender.as_deref())
    }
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
    #[sea_orm(
        belongs_to = "crate::messaging_group::Entity",
        from = "Column::MessagingGroupId",
        to = "crate::messaging_group::Column::Id",
        on_delete = "Cascade"
    )]
    MessagingGroup,
}

impl ActiveModelBehavior for ActiveModel {}
