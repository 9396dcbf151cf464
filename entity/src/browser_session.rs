//! A sign-in to the dashboard.

use sea_orm::entity::prelude::*;

use crate::{Timestamp, TokenId, TokenRole};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "browser_sessions")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub secret_hash: String,
    pub actor: String,
    pub role: TokenRole,
    /// The API token that was exchanged for it.
    pub token_id: Option<TokenId>,
    /// A hash of its secret and the hash of the API token or the admin token. Unset for OpenID Connect.
    pub token_digest: Option<String>,
    pub expires_at: Timestamp,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
