//! API tokens. A secret is shown once, and only its hash is kept.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use entity::{Timestamp, TokenId, TokenRole};
use sha2::{Digest, Sha256};

use super::Service;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::{Selection, Token};

pub fn new_secret() -> String {
    format!("pb_{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
}

/// A secret has 256 random bits, so a fast hash is enough.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Service {
    /// Returns the token's id and its secret.
    pub async fn create_token(
        &self,
        name: String,
        role: TokenRole,
        agent: Option<String>,
        channel_type: Option<String>,
        expires_at: Option<Timestamp>,
    ) -> Result<(TokenId, String)> {
        self.access.require_admin()?;
        if expires_at.is_some_and(|time| time <= self.now()) {
            return Err(Error::bad_input("expiresAt", "must be in the future"));
        }
        self.edit(move |draft| {
            let agent_group_id =
                agent.map(|slug| draft.agent(&slug).map(|agent| agent.id.clone())).transpose()?;
            let secret = new_secret();
            let token = Token {
                name,
                role,
                agent_group_id,
                channel_type,
                secret_hash: hash(&secret),
                expires_at,
                ..Default::default()
            };
            Ok((draft.create(token)?, secret))
        })
        .await
    }

    pub fn list_tokens(&self) -> Result<Selection<Token>> {
        self.access.require_admin().map(|()| self.topology().tokens.all().into())
    }
}
