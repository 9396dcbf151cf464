//! The built-in connectors, and pairing codes.

use async_graphql::{Context, Enum, InputObject, Object, SimpleObject};

use super::arguments::{Time, time};
use super::service;
use patchbay_core::error::Result;
use patchbay_core::routing::address;
use patchbay_service::connectors::AccountKey;

/// The state of an account's connection to its platform.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::ConnectorState")]
pub enum ConnectorState {
    /// A node has acquired the account, and is connecting to the platform.
    Connecting,
    /// The token works, and the polling or socket connection, if there is one, is open.
    Connected,
    /// The connection is down; `lastError` has the cause.
    Failing,
    /// No running node has the account.
    Stopped,
}

/// An account of patchbay.toml, which the server itself connects to its platform.
#[derive(SimpleObject)]
pub struct Connector {
    /// The platform.
    channel_type: String,
    /// Which bot on that platform.
    account: String,
    /// The current state.
    state: ConnectorState,
    /// The bot's name on the platform, once the token has been accepted.
    bot_name: Option<String>,
    /// The most recent error, even if the connector has recovered. It never contains a token.
    last_error: Option<String>,
    /// The time of `lastError`.
    last_error_at: Option<Time>,
}

/// Whoever first sends this to the bot becomes an owner, and that chat is wired to the agent.
#[derive(SimpleObject)]
pub struct PairingCode {
    /// It is shown only this once.
    code: String,
    /// When it stops working.
    expires_at: Time,
}

/// Which bot listens for a pairing code, and for which agent.
#[derive(InputObject)]
pub struct CreatePairingCodeInput {
    /// The platform.
    channel_type: String,
    /// Which bot on that platform; `default` when omitted.
    account: Option<String>,
    /// The agent to wire the chat to.
    agent: String,
}

#[derive(Default)]
pub struct ConnectorQuery;

#[Object]
impl ConnectorQuery {
    /// The built-in connectors, by platform and account.
    async fn connectors(&self, ctx: &Context<'_>) -> Result<Vec<Connector>> {
        let connectors = service(ctx).list_connectors().await?.into_iter().map(|row| Connector {
            channel_type: row.channel_type,
            account: row.account,
            state: row.state.into(),
            bot_name: row.bot_name,
            last_error: row.last_error,
            last_error_at: row.last_error_at.map(time),
        });
        Ok(connectors.collect())
    }
}

#[derive(Default)]
pub struct ConnectorMutation;

#[Object]
impl ConnectorMutation {
    /// Makes a single-use code for a built-in connector's account, in place of any earlier one.
    async fn create_pairing_code(
        &self,
        ctx: &Context<'_>,
        input: CreatePairingCodeInput,
    ) -> Result<PairingCode> {
        let key = AccountKey {
            platform: address::platform("channelType", &input.channel_type)?,
            account: address::account(input.account.as_deref())?,
        };
        let issued = service(ctx).create_pairing_code(key, input.agent).await?;
        Ok(PairingCode { code: issued.code, expires_at: time(issued.expires_at) })
    }
}
