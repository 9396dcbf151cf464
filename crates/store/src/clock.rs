//! The current time, which tests can advance.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use entity::{Millis, Timestamp, id_counter};
use sea_orm::sea_query::{Expr, ExprTrait, Func};
use sea_orm::{DbBackend, EntityTrait, QuerySelect, QueryTrait};

/// An offset that is added to both the system's clock and the database's.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        Timestamp::from(chrono::Utc::now()) + self.offset()
    }

    pub fn advance(&self, duration: Millis) {
        self.offset.fetch_add(duration, Ordering::Relaxed);
    }

    pub(crate) fn offset(&self) -> Millis {
        self.offset.load(Ordering::Relaxed)
    }

    /// Returns an expression for the time by the database's clock, which all nodes share.
    pub(crate) fn build_now_expression(&self, backend: DbBackend) -> Expr {
        Expr::cust(migration::now_millis(backend)).add(self.offset())
    }
}

/// Returns the time up to which queued work is ready. It is later than `now` only between a
/// backward step of the clock and the next write, which moves the queues back.
pub(crate) fn build_ready_cutoff(now: Expr) -> Expr {
    let last_commit_at =
        id_counter::Entity::find().select_only().column(id_counter::Column::LastCommitAt);
    Func::greatest([now, last_commit_at.into_query().into()]).into()
}
