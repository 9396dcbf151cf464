//! Metrics and activity.

use std::sync::LazyLock;

use metrics::{counter, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use super::Service;
use patchbay_core::error::Result;
use patchbay_core::limits::check_range;
use patchbay_core::routing::MINUTE;
use patchbay_core::routing::batch::{Outcome, RoutingResult};
use patchbay_store::repositories::activity::{self, Queues, Sample};

const COMMIT_BUCKETS: [f64; 10] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.5];

/// One for the process, since the `metrics` macros write to a global.
static REGISTRY: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let builder = PrometheusBuilder::new().set_buckets(&COMMIT_BUCKETS).expect("there are buckets");
    builder.install_recorder().expect("no other recorder is installed")
});

pub(super) fn start_recording() {
    LazyLock::force(&REGISTRY);
}

/// Observations pile up until they are folded into their buckets, scraped or not.
pub(super) fn flush_histograms() {
    REGISTRY.run_upkeep();
}

/// Counts what became of a message that was offered.
pub(super) fn count(result: &Result<RoutingResult>) {
    let outcome = match result.as_ref().map(|routed| routed.outcome) {
        Ok(Outcome::Delivered) => "delivered",
        Ok(Outcome::Duplicate) => "duplicate",
        Ok(Outcome::Held) => "held",
        Ok(Outcome::Dropped) => "dropped",
        Err(patchbay_core::error::Error::Unavailable { .. }) => "unavailable",
        Err(_) => "invalid",
    };
    counter!("patchbay_messages_total", "outcome" => outcome).increment(1);
    let Some(routed) = result.as_ref().ok().filter(|routed| routed.outcome != Outcome::Duplicate)
    else {
        return;
    };
    tracing::debug!(id = routed.message_id.map(i64::from), outcome, reason = ?routed.reason, "routed");
    for decision in &routed.decisions {
        counter!("patchbay_verdicts_total", "verdict" => decision.verdict.as_str()).increment(1);
    }
}

impl Service {
    /// In Prometheus's text form. Counters are this node's; queues are the installation's.
    pub async fn render_metrics(&self) -> Result<String> {
        let (queues, node) = (self.load_queues().await?, &self.store.node);
        for (name, value) in [
            ("patchbay_turns_waiting", queues.waiting_turns as f64),
            ("patchbay_turns_longest_wait_seconds", queues.longest_turn_wait as f64 / 1000.0),
            ("patchbay_turns_leased", queues.leased_turns as f64),
            ("patchbay_turns_dead", queues.dead_turns as f64),
            ("patchbay_replies_pending", queues.pending_replies as f64),
            ("patchbay_replies_longest_wait_seconds", queues.longest_reply_wait as f64 / 1000.0),
            ("patchbay_replies_stuck", queues.stuck_replies as f64),
            ("patchbay_approvals_waiting", queues.approvals as f64),
            ("patchbay_write_queue_ratio", self.store.writer.queue_utilization()),
            (
                "patchbay_longest_write_transaction_seconds",
                node.longest_transaction.get_duration().as_secs_f64(),
            ),
            ("patchbay_response_memory_bytes", node.memory.get_reserved_bytes() as f64),
        ] {
            gauge!(name).set(value);
        }
        Ok(REGISTRY.render())
    }

    pub async fn load_queues(&self) -> Result<Queues> {
        self.access.require_admin_or_viewer()?;
        self.store.measure_queues().await
    }

    pub async fn load_activity(&self, minutes: i32) -> Result<Vec<Sample>> {
        self.access.require_admin_or_viewer()?;
        self.store
            .load_activity(
                check_range("minutes", minutes, 1..=(activity::SAMPLE_RETENTION / MINUTE) as i32)?
                    .into(),
            )
            .await
    }
}
