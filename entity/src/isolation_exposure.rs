//! Records that an agent has received messages from one side of an isolation policy.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{AgentGroupId, IsolationExposureId, IsolationPolicyId, PolicySide, Timestamp};

/// It has no foreign keys, so that reverting the deletion of a policy or an agent finds its rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "isolation_exposures")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: IsolationExposureId,
    pub isolation_policy_id: IsolationPolicyId,
    pub agent_group_id: AgentGroupId,
    pub side: PolicySide,
    /// Identifies the selector that `side` had at the time.
    pub selector_digest: String,
    /// `agent-shared:NAME` or `per-person:PLATFORM`; empty for a session that no other chat enters.
    pub conversation: String,
    /// The id of the chat, or of an alias that the policy counts as another chat.
    pub chat_key: String,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
