//! Authenticates a token, and returns the [`Service`] for its caller.

use std::sync::Arc;

use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::token_uses::TokenUses;
use super::{Access, Service, tokens};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Token;
use patchbay_store::Store;
use patchbay_store::writer::Actor;
use patchbay_workspace::data_dir::DataDir;

#[derive(Clone)]
pub struct Authenticator {
    pub(crate) store: Arc<Store>,
    stopping: CancellationToken,
    pub(crate) admin_hash: Arc<str>,
    token_uses: Arc<TokenUses>,
    data_dir: Arc<DataDir>,
}

impl Authenticator {
    /// Long polls and subscriptions end when `stopping` is cancelled.
    pub fn new(
        store: Arc<Store>,
        data_dir: &DataDir,
        admin_token: &str,
        stopping: CancellationToken,
    ) -> Self {
        super::telemetry::start_recording();
        Self {
            store,
            stopping,
            admin_hash: tokens::hash(admin_token).into(),
            data_dir: Arc::new(data_dir.clone()),
            token_uses: Arc::default(),
        }
    }

    /// A token that is known costs no query here: see [`Service::refresh`].
    pub async fn authenticate(&self, secret: &str) -> Result<Service> {
        let hash = tokens::hash(secret);
        if hash.as_bytes().ct_eq(self.admin_hash.as_bytes()).into() {
            return Ok(self.create_internal_service("admin", Access::Admin));
        }
        let token = match self.store.topology().token_with_hash(&hash) {
            Some(token) if !self.is_expired(token) => token.clone(),
            _ => self
                .store
                .refresh_topology()
                .await?
                .token_with_hash(&hash)
                .ok_or(Error::Unauthenticated)?
                .clone(),
        };
        self.authenticate_token(token)
    }

    fn is_expired(&self, token: &Token) -> bool {
        token.expires_at.is_some_and(|time| time <= self.store.node.clock.now())
    }

    /// Returns the service for `token`, whose secret has been checked.
    pub(crate) fn authenticate_token(&self, token: Arc<Token>) -> Result<Service> {
        if self.is_expired(&token) {
            return Err(Error::Unauthenticated);
        }
        self.token_uses.record_use(&token.id, self.store.node.clock.now());
        let access = Access::of(&token);
        Ok(self.create_service(
            Actor { name: format!("token:{}", token.name).into(), token: Some(token) },
            access,
        ))
    }

    /// Returns the service for a component of the server itself.
    pub fn create_internal_service(&self, name: &str, access: Access) -> Service {
        self.create_service(Actor::internal(name), access)
    }

    /// Whether responses hold so much memory that a large query would fail.
    pub fn is_response_memory_low(&self) -> bool {
        self.store.node.memory.is_low()
    }

    /// Fails unless this node can commit a write now.
    pub async fn check_ready(&self) -> Result<()> {
        if self.stopping.is_cancelled() {
            return Err(Error::unavailable("the server is stopping"));
        }
        self.store.writer.probe().await
    }

    fn create_service(&self, actor: Actor, access: Access) -> Service {
        Service {
            store: self.store.clone(),
            stopping: self.stopping.clone(),
            data_dir: self.data_dir.clone(),
            token_uses: self.token_uses.clone(),
            actor,
            access,
        }
    }
}
