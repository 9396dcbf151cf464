//! API tokens.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: Id,
    pub name: String,
    pub role: TokenRole,
    pub agent_group: Option<AgentSlug>,
    pub channel_type: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub last_used_at: Option<Timestamp>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct IssuedToken {
    pub id: Id,
    pub secret: String,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct TokenFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone)]
pub struct CreateTokenInput {
    pub name: String,
    pub role: TokenRole,
    pub agent: Option<String>,
    pub channel_type: Option<String>,
    pub expires_at: Option<Timestamp>,
}

list_operation! {
    ListTokens: tokens(TokenFilter) -> "TokenConnection" of Token ordered by ConfigurationOrder
}

operation! {
    mutation CreateToken { pub input: CreateTokenInput }
    create_token(input: $input) -> IssuedToken
}

operation! {
    mutation RevokeToken { pub id: Id }
    revoke_token(id: $id) -> Id
}
