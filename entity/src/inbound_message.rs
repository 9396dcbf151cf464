//! A message that an application has submitted in SQL, until it is routed.

use sea_orm::entity::prelude::*;

use crate::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "inbound_messages")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub chat: String,
    pub account: Option<String>,
    pub chat_name: Option<String>,
    pub thread_id: Option<String>,
    pub thread_root: Option<String>,
    pub external_id: Option<String>,
    pub sender: Option<String>,
    pub sender_name: Option<String>,
    /// JSON text, like `attachments` and `metadata`.
    pub sender_roles: Option<String>,
    pub space: Option<String>,
    pub text: String,
    pub attachments: Option<String>,
    pub metadata: Option<String>,
    pub is_mention: Option<bool>,
    pub is_group: Option<bool>,
    pub is_bot: Option<bool>,
    pub context_only: Option<bool>,
    /// An ISO 8601 time, or Unix milliseconds.
    pub sent_at: Option<String>,
    /// Why the row was not routed. Only rows without an error are pending.
    pub error: Option<String>,
    pub created_at: Timestamp,
    pub subthread_id: Option<String>,
    /// JSON text.
    pub quotations: Option<String>,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
