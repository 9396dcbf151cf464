//! The use cases, and who may call them. Every edge goes through a [`Service`].

mod access;
pub mod answers;
mod approvals;
mod audit;
mod authenticator;
mod browser_sessions;
mod configuration;
pub mod connector_chats;
pub mod connectors;
pub mod document;
pub mod drafts;
mod erasure;
pub mod event_streams;
pub mod failed_events;
pub mod files;
pub mod isolation;
mod leases;
pub mod live_listing;
pub mod long_poll;
mod maintenance;
mod messages;
mod namespaces;
pub mod outbox;
mod pairing;
pub mod replay;
pub mod revisions;
mod route;
pub mod schedules;
mod sessions;
mod statistics;
mod supervised_agents;
mod telemetry;
mod token_uses;
pub mod tokens;
mod tool_approvals;
pub mod turns;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use entity::Timestamp;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

pub use self::access::Access;
pub use self::authenticator::Authenticator;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Topology;
use patchbay_core::unit_of_work::HasIntegerId;
use patchbay_store::repositories::lists::{
    Cursor, Listing, Order, Page, PageRequest, ReadableModel,
};
use patchbay_store::request::{RequestClass, RequestScope};
use patchbay_store::writer::{Actor, Operation, Tx};
use patchbay_store::{DbBackend, Store};
use patchbay_workspace::data_dir::DataDir;

/// How long a caller waits for the history of a deleted agent or chat to be removed.
const MAX_DELETION_WAIT: Duration = Duration::from_secs(20);

/// The use cases, bound to the identity and access of one caller.
#[derive(Clone)]
pub struct Service {
    store: Arc<Store>,
    stopping: CancellationToken,
    data_dir: Arc<DataDir>,
    token_uses: Arc<token_uses::TokenUses>,
    actor: Actor,
    access: Access,
}

/// A listing that has passed authorization.
#[derive(Clone)]
pub struct AuthorizedListing<M: ReadableModel>(Listing<M>);

impl<M: ReadableModel> AuthorizedListing<M> {
    pub fn order_by(self, order: Option<impl Into<Order>>) -> Self {
        Self(self.0.order_by(order.map(Into::into)))
    }
}

/// Removes the fields of a traffic row that a caller may not read.
pub trait Redacted: ReadableModel {
    fn redacted(self, _reader: &Service) -> Self {
        self
    }
}

impl Service {
    /// The caller's name in the audit log.
    pub fn caller(&self) -> &str {
        &self.actor.name
    }

    /// Returns the scope for one request of this caller.
    pub fn create_request_scope(&self, class: RequestClass) -> Arc<RequestScope> {
        RequestScope::new(self.actor.name.clone(), class, &self.store.node.memory)
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub fn now(&self) -> Timestamp {
        self.store.node.clock.now()
    }

    /// Loads every committed configuration change, and checks the caller's token against it. A
    /// request that reads does this first; a write does it inside its own transaction.
    pub async fn refresh(&self) -> Result<()> {
        self.actor.verify(&*Box::pin(self.store.refresh_topology()).await?)
    }

    /// The whole topology, unchecked: for following a reference from a row that the caller may
    /// see. Lists go through the methods that check.
    pub fn topology(&self) -> Arc<Topology> {
        self.store.topology()
    }

    pub async fn load_page<M: Redacted>(
        &self,
        list: &AuthorizedListing<M>,
        request: &PageRequest<Cursor>,
    ) -> Result<Page<M, Cursor>> {
        let page = Box::pin(self.store.reads.load_page(&list.0, request)).await?;
        Ok(page.map(|row| row.redacted(self)))
    }

    pub async fn count_rows<M: ReadableModel>(&self, list: &AuthorizedListing<M>) -> Result<i64> {
        Box::pin(self.store.reads.count_rows(&list.0)).await
    }

    fn get_backend(&self) -> DbBackend {
        self.store.node.database.backend()
    }

    async fn read<M: Redacted + HasIntegerId>(&self, id: M::Id) -> Result<Option<M>> {
        Ok(Box::pin(self.store.reads.load_by_id::<M>(id)).await?.map(|row| row.redacted(self)))
    }

    /// Commits one item as this caller, together with whatever else is queued.
    async fn write<O: Operation>(&self, item: O) -> Result<O::Output> {
        self.store.writer.write_one(&self.actor, item).await
    }

    /// Runs `work` as this caller, in a transaction of its own.
    async fn transact<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut Tx) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let write = self.store.writer.transact(&self.actor, |tx| {
            Box::pin(async { Ok((work(tx).await?, tx.has_deferred_deletion)) })
        });
        let (output, has_deferred_deletion) = write.await?;
        if has_deferred_deletion {
            // The deletion is committed, and the background jobs remove what this leaves.
            let _ = tokio::time::timeout(MAX_DELETION_WAIT, self.store.finish_deletions()).await;
        }
        Ok(output)
    }

    /// Writes the items that are valid, and returns every item's result, in order.
    async fn write_valid<O: Operation>(
        &self,
        items: impl Iterator<Item = Result<O>>,
    ) -> Result<Vec<Result<O::Output>>> {
        self.write_valid_and_map(items, |result| result).await
    }

    /// As [`Self::write_valid`]. `map` sees each result as soon as it is committed.
    async fn write_valid_and_map<O: Operation>(
        &self,
        items: impl Iterator<Item = Result<O>>,
        map: impl Fn(Result<O::Output>) -> Result<O::Output>,
    ) -> Result<Vec<Result<O::Output>>> {
        let mut valid = Vec::new();
        let checks: Vec<Result<()>> = items.map(|item| item.map(|item| valid.push(item))).collect();
        let mut written =
            self.store.writer.write_and_map(&self.actor, valid, map).await?.into_iter();
        Ok(checks
            .into_iter()
            .map(|check| {
                check.and_then(|()| {
                    written
                        .next()
                        .unwrap_or_else(|| Err(Error::internal("batch item has no result")))
                })
            })
            .collect())
    }
}
