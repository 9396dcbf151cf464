//! When each token was last used. A request only notes the time in memory.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use entity::{Timestamp, TokenId, token_use};

use super::Service;
use patchbay_core::error::Result;

/// The uses on this node that have not been stored yet.
#[derive(Default)]
pub(crate) struct TokenUses(Mutex<HashMap<TokenId, Timestamp>>);

impl TokenUses {
    fn lock(&self) -> MutexGuard<'_, HashMap<TokenId, Timestamp>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_use(&self, id: &TokenId, now: Timestamp) {
        let mut uses = self.lock();
        match uses.get_mut(id) {
            Some(time) => *time = now,
            None => _ = uses.insert(id.clone(), now),
        }
    }
}

impl Service {
    /// A use on another node is known once that node has stored it.
    pub async fn get_last_token_use(&self, id: &TokenId) -> Result<Option<Timestamp>> {
        self.access.require_admin()?;
        let unsaved = self.token_uses.lock().get(id).copied();
        Ok(unsaved.max(self.store.get_token_use(id.clone()).await?))
    }

    pub async fn save_token_uses(&self) -> Result<()> {
        self.access.require_admin()?;
        let uses = self.token_uses.lock().clone();
        if uses.is_empty() {
            return Ok(());
        }
        let rows = uses
            .iter()
            .map(|(id, time)| token_use::Model { token_id: id.clone(), last_used_at: *time });
        self.store.save_token_uses(rows.collect()).await?;
        self.token_uses.lock().retain(|id, time| uses.get(id) != Some(&*time));
        Ok(())
    }
}
