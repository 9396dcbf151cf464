//! Detects what no commit of a node announces: direct SQL, expired leases and finished back-offs.

use std::sync::Arc;
use std::time::Duration;

use entity::{AgentGroupId, agent_group, session};
use patchbay_core::error::Result;
use sea_orm::sea_query::Func;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait,
};

use crate::Node;
use crate::clock::build_ready_cutoff;
use crate::database::{checkpoints, with_timeout};
use crate::events::Queue;
use crate::outbox::drafts::select_due_drafts;
use crate::query::{has_any, inline};

pub const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A failure is already logged, so this longer pause keeps an outage from flooding the log.
const INTERVAL_AFTER_FAILURE: Duration = Duration::from_secs(2);

pub(crate) async fn run(node: Arc<Node>) {
    tokio::join!(
        run_periodically(POLL_INTERVAL, || poll_changes(&node)),
        run_periodically(checkpoints::PERIOD, || node.checkpoints.run())
    );
}

pub async fn run_periodically<F: Future<Output = Result<()>>>(
    interval: Duration,
    job: impl Fn() -> F,
) {
    let mut pause = interval;
    loop {
        tokio::time::sleep(pause).await;
        pause = if job().await.is_ok() { interval } else { INTERVAL_AFTER_FAILURE };
    }
}

async fn poll_changes(node: &Node) -> Result<()> {
    node.refresh_topology().await?;
    let (mut agent_ids, mut ready_queues) = (Vec::new(), Vec::new());
    for queue in node.event_bus.list_awaited_queues() {
        match queue {
            Queue::Turns(Some(agent_id)) => agent_ids.push(agent_id),
            Queue::Drafts(ref platform, ref account) => {
                let now = node.clock.build_now_expression(node.database.backend());
                let due = select_due_drafts(platform, account.as_deref(), now);
                let select = due.select_only().expr(inline(1)).limit(1).into_query();
                let row = with_timeout(node.readers.query_one(&select)).await?;
                ready_queues.extend(row.map(|_| queue));
            }
            // There are few of these, so one waiter of each simply tries a claim.
            other => ready_queues.push(other),
        }
    }
    if !agent_ids.is_empty() {
        let due_ids = list_agents_with_due_work(node, agent_ids).await?;
        ready_queues.extend(due_ids.into_iter().map(|id| Queue::Turns(Some(id))));
    }
    node.event_bus.notify_waiters(ready_queues);
    Ok(())
}

async fn list_agents_with_due_work(
    node: &Node,
    ids: Vec<AgentGroupId>,
) -> Result<Vec<AgentGroupId>> {
    let earliest = session::Entity::find()
        .select_only()
        .expr(Func::min(session::Column::ReadyAt.into_expr()))
        .filter(session::Column::AgentGroupId.into_expr().eq(agent_group::Column::Id.into_expr()))
        .filter(session::Column::ReadyAt.is_not_null());
    let select = agent_group::Entity::find()
        .select_only()
        .column(agent_group::Column::Id)
        .filter(has_any(&node.readers, agent_group::Column::Id, ids))
        .filter(
            build_ready_cutoff(node.clock.build_now_expression(node.database.backend()))
                .gte(earliest.into_query()),
        );
    with_timeout(select.into_tuple().all(&node.readers)).await
}
