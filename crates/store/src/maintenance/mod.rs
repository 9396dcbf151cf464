//! Background jobs. Those that delete find their rows on a reader and remove them in short
//! transactions that check again, so routing never waits long and all nodes may run them at once.

mod erased_names;
mod erased_quotations;
mod erasure;
mod expiry;
mod lineage;
pub mod poller;
mod retention;
mod search_index;
mod unused_chats;

use patchbay_core::error::Result;
use sea_orm::{ConnectionTrait, QueryTrait};

pub use self::erasure::Erased;
use crate::Store;
use crate::writer::Actor;

const ROWS_PER_TRANSACTION: usize = 200;

impl Store {
    pub(crate) async fn execute_in_transaction(&self, query: impl QueryTrait) -> Result<()> {
        let statement = query.build(self.node.database.backend());
        let actor = Actor::internal("maintenance");
        let write = self.writer.transact(&actor, |tx| {
            Box::pin(async { Ok(tx.db.execute_raw(statement).await.map(drop)?) })
        });
        write.await
    }
}
