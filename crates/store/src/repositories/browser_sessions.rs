//! Sign-ins to the dashboard.

use entity::browser_session::{Column, Entity, Model};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::Store;
use crate::database::with_timeout;
use crate::query::{insert_models, limit_rows};
use crate::writer::Tx;
use patchbay_core::error::Result;

const MAX_SESSIONS_PER_ACTOR: u64 = 100;
/// Each insertion deletes at most this many expired sessions, which is more than it adds.
const MAX_DELETIONS: usize = 100;

impl Store {
    pub async fn find_unexpired_browser_session(
        &self,
        secret_hash: String,
    ) -> Result<Option<Model>> {
        let session = with_timeout(Entity::find_by_id(secret_hash).one(&self.node.readers)).await?;
        Ok(session.filter(|session| session.expires_at > self.node.clock.now()))
    }
}

impl Tx {
    /// Stores `session`, and evicts the oldest of its actor's sessions above the limit.
    pub async fn insert_browser_session(&mut self, session: Model) -> Result<()> {
        let evicted: Vec<String> = Entity::find()
            .select_only()
            .column(Column::SecretHash)
            .filter(Column::Actor.eq(&session.actor))
            .order_by_desc(Column::ExpiresAt)
            .offset(MAX_SESSIONS_PER_ACTOR - 1)
            .limit(MAX_DELETIONS as u64)
            .into_tuple()
            .all(&self.db)
            .await?;
        let expired = limit_rows::<Model>(Column::ExpiresAt.lte(self.now), MAX_DELETIONS);
        for condition in [Column::SecretHash.is_in(evicted), expired] {
            Entity::delete_many().filter(condition).exec(&self.db).await?;
        }
        insert_models(&self.db, &[session]).await
    }

    pub async fn delete_browser_session(&mut self, secret_hash: String) -> Result<()> {
        Entity::delete_by_id(secret_hash).exec(&self.db).await?;
        Ok(())
    }
}
