//! Sign-ins to the dashboard, from a token or from an identity provider.

use entity::{Millis, TokenRole, browser_session};

use super::{Access, Authenticator, Service, tokens};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::DAY;
use patchbay_store::writer::Actor;

/// Such a session also ends with its token.
const TOKEN_SESSION_LIFETIME: Millis = 7 * DAY;
/// The provider is not asked again, so this is how long a removal from a group can go unnoticed.
const USER_SESSION_LIFETIME: Millis = DAY / 2;

/// The secret is part of the digest, so the table gives no way to test guesses of the admin token.
fn compute_token_digest(secret: &str, token_hash: &str) -> String {
    tokens::hash(&format!("{secret} {token_hash}"))
}

impl Authenticator {
    /// Exchanges `token_secret` for a session with `secret`. Returns the session's lifetime.
    pub async fn create_token_session(&self, secret: &str, token_secret: &str) -> Result<Millis> {
        let service = self.authenticate(token_secret).await?;
        service.access.require_admin_or_viewer()?;
        let session = browser_session::Model {
            role: service.access.role(),
            token_id: service.actor.token.as_ref().map(|token| token.id.clone()),
            token_digest: Some(compute_token_digest(secret, &tokens::hash(token_secret))),
            ..Default::default()
        };
        self.save_session(&service.actor, secret, session, TOKEN_SESSION_LIFETIME).await
    }

    /// Starts a session with `secret` for a user whom the provider has authenticated. Returns its lifetime.
    pub async fn create_user_session(
        &self,
        secret: &str,
        name: &str,
        role: TokenRole,
    ) -> Result<Millis> {
        let actor = Actor::internal(&format!("user:{}", limits::parse_id("name", name)?));
        let session = browser_session::Model { role, ..Default::default() };
        self.save_session(&actor, secret, session, USER_SESSION_LIFETIME).await
    }

    async fn save_session(
        &self,
        actor: &Actor,
        secret: &str,
        session: browser_session::Model,
        lifetime: Millis,
    ) -> Result<Millis> {
        let expires_at = self.store.node.clock.now() + lifetime;
        let (secret_hash, name) = (tokens::hash(secret), actor.name.to_string());
        let session = browser_session::Model { secret_hash, actor: name, expires_at, ..session };
        self.store
            .writer
            .transact(actor, |tx| Box::pin(tx.insert_browser_session(session)))
            .await?;
        tracing::info!(by = ?actor.name, "signed in to the dashboard");
        Ok(lifetime)
    }

    pub async fn authenticate_session(&self, secret: &str) -> Result<Service> {
        let session = self.store.find_unexpired_browser_session(tokens::hash(secret)).await?;
        let session = session.ok_or(Error::Unauthenticated)?;
        let Some(digest) = session.token_digest else {
            let access =
                if session.role == TokenRole::Admin { Access::Admin } else { Access::Viewer };
            return Ok(self.create_internal_service(&session.actor, access));
        };
        let is_bound_to = |token_hash: &str| compute_token_digest(secret, token_hash) == digest;
        match session.token_id {
            Some(id) => {
                let token = self.store.refresh_topology().await?.tokens.get(&id).cloned();
                let token = token.filter(|token| is_bound_to(&token.secret_hash));
                self.authenticate_token(token.ok_or(Error::Unauthenticated)?)
            }
            None if is_bound_to(&self.admin_hash) => {
                Ok(self.create_internal_service("admin", Access::Admin))
            }
            None => Err(Error::Unauthenticated),
        }
    }

    /// Ends the session with `secret` on every node. Succeeds if it has ended already.
    pub async fn delete_session(&self, secret: &str) -> Result<()> {
        let found = self.store.find_unexpired_browser_session(tokens::hash(secret)).await?;
        let Some(browser_session::Model { secret_hash, actor, .. }) = found else { return Ok(()) };
        let actor = Actor::internal(&actor);
        self.store
            .writer
            .transact(&actor, |tx| Box::pin(tx.delete_browser_session(secret_hash)))
            .await
    }
}
