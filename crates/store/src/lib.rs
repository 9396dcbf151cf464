//! Patchbay's storage. Queries go through sea-orm, except the fixed statements of `batch_sql`.

mod batch_sql;
pub mod clock;
pub mod conversation;
pub mod database;
pub mod events;
pub mod maintenance;
pub mod outbox;
mod query;
pub mod repositories;
pub mod request;
pub mod routing;
pub mod scratch;
mod snapshot;
mod tables;
pub mod transfer;
pub mod turns;
pub mod writer;

use std::sync::{Arc, Mutex};

use entity::AgentGroupId;
use patchbay_core::error::Result;
use patchbay_core::routing::topology::Topology;
pub use sea_orm::DbBackend;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::clock::Clock;
use self::database::checkpoints::Checkpoints;
use self::database::readers::Readers;
use self::database::schema::{self, SchemaError};
use self::database::{Database, notifications, with_timeout};
use self::events::EventBus;
use self::repositories::deletion::DeletionFlag;
use self::repositories::lists::Reads;
use self::request::NodeMemory;
use self::snapshot::Snapshot;
pub use self::snapshot::{AuditTotal, ChangeSet, ChangeSetFilter, RevertibleChanges};
use self::writer::{LongestTransaction, Writer};

/// What the readers, the writer and the background tasks of one node share.
pub struct Node {
    pub database: Database,
    pub clock: Clock,
    pub event_bus: EventBus,
    pub memory: NodeMemory,
    readers: Readers,
    deletion_flag: DeletionFlag,
    snapshot: Snapshot,
    /// Distinguishes this node's notifications from those of other nodes.
    id: String,
    /// Where the round robin of claims for any agent resumes.
    last_served_agent: Mutex<AgentGroupId>,
    checkpoints: Checkpoints,
    pub longest_transaction: LongestTransaction,
}

pub struct Store {
    pub node: Arc<Node>,
    pub writer: Writer,
    pub reads: Reads,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Store {
    /// Migrates the database, loads the topology and starts the writer.
    pub async fn open(database: Database, clock: Clock) -> Result<Arc<Self>, SchemaError> {
        schema::up(&database).await?;
        let readers = database.connect_readers();
        if let Some(target) = schema::read_move_target(&readers).await? {
            return Err(SchemaError::Moved(target));
        }
        let node = Arc::new(Node {
            checkpoints: Checkpoints::new(&database),
            database,
            clock,
            event_bus: EventBus::default(),
            snapshot: Snapshot::load(&readers).await?,
            memory: NodeMemory::default(),
            readers,
            deletion_flag: DeletionFlag::default(),
            id: uuid::Uuid::new_v4().simple().to_string(),
            last_served_agent: Mutex::default(),
            longest_transaction: LongestTransaction::default(),
        });
        let (closing, tasks) = (CancellationToken::new(), TaskTracker::new());
        let writer = Writer::start(node.clone(), closing.clone(), tasks.token());
        let poller = maintenance::poller::run(node.clone());
        tasks.spawn(closing.clone().run_until_cancelled_owned(poller));
        tasks.spawn(closing.clone().run_until_cancelled_owned(notifications::listen(node.clone())));
        tasks.close();
        Ok(Arc::new(Self { reads: Reads::new(&node), node, writer, closing, tasks }))
    }

    /// The topology as this node last saw it. A write checks it again inside its transaction.
    pub fn topology(&self) -> Arc<Topology> {
        self.node.snapshot.current()
    }

    /// Returns the topology with every committed change.
    pub async fn refresh_topology(&self) -> Result<Arc<Topology>> {
        self.node.refresh_topology().await
    }

    /// Finishes the accepted writes, and rejects new ones.
    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.wait().await;
        self.node.checkpoints.close().await;
        let _ = with_timeout(self.node.readers.close()).await;
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}
