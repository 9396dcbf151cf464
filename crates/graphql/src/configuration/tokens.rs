//! API tokens, and who the caller is.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::agents::AgentGroup;
use super::{edited, referred};
use crate::arguments::{Search, Time, set, time};
use crate::connection::{Connection, connection};
use crate::enums::TokenRole;
use crate::ordering::{ConfigurationOrder, TimeRangeInput, is_created_within};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::topology::{self, Agent};
use patchbay_service::Access;

pub struct Token(pub Arc<topology::Token>);

/// An API token. Its secret is shown only when it is made.
#[Object]
impl Token {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Its name in the audit log.
    async fn name(&self) -> &str {
        &self.0.name
    }

    /// What it may do.
    async fn role(&self) -> TokenRole {
        self.0.role.into()
    }

    /// The agent of an AGENT token.
    async fn agent_group(&self, ctx: &Context<'_>) -> Result<Option<AgentGroup>> {
        self.0
            .agent_group_id
            .as_ref()
            .map(|id| referred::<Agent>(ctx, id).map(AgentGroup))
            .transpose()
    }

    /// The platform of a CHANNEL token.
    async fn channel_type(&self) -> Option<&str> {
        self.0.channel_type.as_deref()
    }

    /// When it stops working; null is never.
    async fn expires_at(&self) -> Option<Time> {
        self.0.expires_at.map(time)
    }

    /// The time of its last request. One on another node shows within a minute.
    async fn last_used_at(&self, ctx: &Context<'_>) -> Result<Option<Time>> {
        Ok(service(ctx).get_last_token_use(&self.0.id).await?.map(time))
    }

    /// Rises with every change; pass it as `expectedVersion` to reject a stale edit.
    async fn version(&self) -> i64 {
        self.0.version
    }

    /// When it was created.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of tokens.
    TokenConnection(Token)
}

/// Narrows a list of tokens.
#[derive(Default, InputObject)]
pub struct TokenFilter {
    /// Text in the name.
    pub search: Option<String>,
    /// Its role.
    pub role: Option<TokenRole>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

/// A new token.
#[derive(SimpleObject)]
pub struct IssuedToken {
    /// The id by which to revoke it.
    pub id: ID,
    /// What to send as `Authorization: Bearer`. It cannot be read again.
    pub secret: String,
}

/// A new token.
#[derive(InputObject)]
pub struct CreateTokenInput {
    /// Its name in the audit log.
    pub name: String,
    /// What it may do.
    pub role: TokenRole,
    /// The slug of its agent, for an AGENT token.
    pub agent: Option<String>,
    /// Its platform, for a CHANNEL token.
    pub channel_type: Option<String>,
    /// When it stops working; by default never.
    pub expires_at: Option<Time>,
}

/// What a token may do is fixed; for other rights, make another.
#[derive(InputObject)]
pub struct UpdateTokenInput {
    /// Its name in the audit log.
    pub name: Option<String>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

/// The caller.
#[derive(SimpleObject)]
pub struct Viewer {
    /// Its name in the audit log.
    pub name: String,
    /// What it may do.
    pub role: TokenRole,
    /// The agent of an AGENT token.
    pub agent_group: Option<AgentGroup>,
    /// The platform of a CHANNEL token.
    pub channel_type: Option<String>,
    /// The release of Patchbay that answers.
    pub server_version: &'static str,
}

#[derive(Default)]
pub struct TokenQuery;

#[Object]
impl TokenQuery {
    /// Who is asking.
    async fn viewer(&self, ctx: &Context<'_>) -> Result<Viewer> {
        let access = service(ctx).access();
        let agent_group = if let Access::Agent(id) = access {
            Some(AgentGroup(referred::<Agent>(ctx, id)?))
        } else {
            None
        };
        let (name, channel_type) =
            (service(ctx).caller().to_owned(), access.require_channel().ok().flatten());
        Ok(Viewer {
            name,
            role: access.role().into(),
            agent_group,
            channel_type,
            server_version: env!("CARGO_PKG_VERSION"),
        })
    }

    /// The tokens that were made through the API.
    async fn tokens(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<TokenFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<TokenConnection> {
        let filter = filter.unwrap_or_default();
        let tokens = service(ctx)
            .list_tokens()?
            .keep(filter.role, |token, role| token.role == (*role).into())
            .keep(Search::new(filter.search.as_deref())?, |token, search| {
                search.finds([token.name.as_str()])
            })
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(tokens, first, after, order_by, Token).map(TokenConnection)
    }
}

#[derive(Default)]
pub struct TokenMutation;

#[Object]
impl TokenMutation {
    /// Makes a token.
    async fn create_token(
        &self,
        ctx: &Context<'_>,
        input: CreateTokenInput,
    ) -> Result<IssuedToken> {
        let (id, secret) = service(ctx)
            .create_token(
                input.name,
                input.role.into(),
                input.agent,
                input.channel_type,
                input.expires_at.map(Into::into),
            )
            .await?;
        Ok(IssuedToken { id: ID::from(id), secret })
    }

    /// Renames a token.
    async fn update_token(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: UpdateTokenInput,
    ) -> Result<Token> {
        let rename = move |draft: &mut Draft| {
            draft.update(&id, input.expected_version, |token: &mut topology::Token| {
                set(&mut token.name, input.name);
                Ok(())
            })?;
            Ok(id.0.into())
        };
        edited::<topology::Token>(ctx, rename).await.map(Token)
    }

    /// Ends a token at once, on every node, with its long polls and subscriptions.
    async fn revoke_token(&self, ctx: &Context<'_>, id: ID) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete::<topology::Token>(&id, None).map(|()| id))
            .await
    }
}
