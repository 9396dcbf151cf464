//! Pairing: how the first person becomes the owner without knowing any id.

use entity::{Timestamp, pairing_code};

use super::Service;
use super::connectors::AccountKey;
use patchbay_core::error::Result;
use patchbay_core::routing::message::MessageInput;
use patchbay_core::routing::pairing::{self, Pairing, PairingAttempt};
use patchbay_store::writer::Tx;

pub struct IssuedCode {
    pub code: String,
    pub expires_at: Timestamp,
}

impl Service {
    /// Replaces the account's code. Only its hash is kept.
    pub async fn create_pairing_code(&self, key: AccountKey, agent: String) -> Result<IssuedCode> {
        self.access.require_admin()?;
        let issue = async move |tx: &mut Tx| {
            let code = pairing::code(rand::random());
            let row = pairing_code::Model {
                channel_type: key.platform,
                account: key.account,
                agent_group_id: tx.topology.agent(&agent)?.id.clone(),
                code_hash: pairing::hash_in(&code).unwrap_or_default(),
                expires_at: tx.now + pairing::LIFETIME,
                failed_attempts: Default::default(),
                redeemed_by: None,
            };
            tx.put_pairing_code(&row).await?;
            Ok(IssuedCode { code, expires_at: row.expires_at })
        };
        self.transact(|tx| Box::pin(issue(tx))).await
    }

    pub async fn pair(&self, attempt: PairingAttempt, message: MessageInput) -> Result<Pairing> {
        let message = message.validate()?;
        self.access.require_channel_of(&message.chat.platform)?;
        self.transact(|tx| Box::pin(async move { tx.pair(&attempt, &message).await })).await
    }
}
