//! A chat, as one bot sees it.

use sea_orm::entity::prelude::*;
use serde::Deserialize;

use crate::{Classification, MessagingGroupId, SenderPolicy, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "messaging_groups")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: MessagingGroupId,
    pub channel_type: String,
    pub account: String,
    pub platform_id: String,
    pub name: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: Option<SenderPolicy>,
    pub classification: Option<Classification>,
    pub listen_only: bool,
    /// Whether it shows drafts. An older audit entry lacks the column.
    #[serde(default = "get_default_streaming")]
    pub streaming: bool,
    pub blocked: bool,
    pub paused: bool,
    /// When a pause ends by itself.
    pub paused_until: Option<Timestamp>,
    pub pause_reason: Option<String>,
    pub sender_wakes_per_minute: Option<i32>,
    pub chat_wakes_per_minute: Option<i32>,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

const fn get_default_streaming() -> bool {
    true
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(has_many = "crate::approval::Entity")]
    Approval,
    #[sea_orm(has_many = "crate::chat_alias::Entity")]
    ChatAlias,
    #[sea_orm(has_many = "crate::chat_sender::Entity")]
    ChatSender,
    #[sea_orm(has_many = "crate::message::Entity")]
    Message,
    #[sea_orm(has_many = "crate::messaging_group_agent::Entity")]
    MessagingGroupAgent,
    #[sea_orm(has_many = "crate::schedule::Entity")]
    Schedule,
    #[sea_orm(has_many = "crate::session::Entity")]
    Session,
}

impl Related<crate::approval::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Approval.def()
    }
}

impl Related<crate::chat_alias::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::ChatAlias.def()
    }
}

impl Related<crate::chat_sender::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::ChatSender.def()
    }
}

impl Related<crate::message::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Message.def()
    }
}

impl Related<crate::messaging_group_agent::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::MessagingGroupAgent.def()
    }
}

impl Related<crate::schedule::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Schedule.def()
    }
}

impl Related<crate::session::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Session.def()
    }
}

/// Through the wirings.
impl Related<crate::agent_group::Entity> for Entity {
    fn to() -> RelationDef {
        crate::messaging_group_agent::Relation::AgentGroup.def()
    }

    fn via() -> Option<RelationDef> {
        Some(Relation::MessagingGroupAgent.def())
    }
}

impl ActiveModelBehavior for ActiveModel {}
