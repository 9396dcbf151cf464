//! How busy the installation is.

use async_graphql::{Context, Object, SimpleObject};

use crate::arguments::{Time, time};
use crate::service;
use patchbay_core::error::Result;

/// What waits at this moment.
#[derive(SimpleObject)]
pub struct Queues {
    /// Sessions that a worker could claim.
    pub waiting_turns: i64,
    /// How long the oldest of them has waited.
    pub longest_turn_wait_seconds: f64,
    /// Turns that workers hold.
    pub leased_turns: i64,
    /// Turns that need an admin.
    pub dead_turns: i64,
    /// Replies that have not been sent yet.
    pub pending_replies: i64,
    /// How long the oldest that a channel could claim has waited.
    pub longest_reply_wait_seconds: f64,
    /// Failed and blocked replies, which need an admin.
    pub stuck_replies: i64,
    /// Unknown senders who wait for approval.
    pub approvals: i64,
}

/// What happened in one minute.
#[derive(SimpleObject)]
pub struct ActivitySample {
    /// When the minute began.
    pub started_at: Time,
    /// Messages that were delivered.
    pub delivered: i64,
    /// Messages that were held.
    pub held: i64,
    /// Messages that were dropped.
    pub dropped: i64,
    /// The most sessions that were seen waiting for a worker.
    pub waiting_turns: i64,
    /// The longest that one of them had waited.
    pub longest_turn_wait_seconds: f64,
}

fn seconds(millis: entity::Millis) -> f64 {
    millis as f64 / 1000.0
}

#[derive(Default)]
pub struct ActivityQuery;

#[Object]
impl ActivityQuery {
    /// What waits at this moment.
    async fn queues(&self, ctx: &Context<'_>) -> Result<Queues> {
        let queues = service(ctx).load_queues().await?;
        Ok(Queues {
            waiting_turns: queues.waiting_turns,
            longest_turn_wait_seconds: seconds(queues.longest_turn_wait),
            leased_turns: queues.leased_turns,
            dead_turns: queues.dead_turns,
            pending_replies: queues.pending_replies,
            longest_reply_wait_seconds: seconds(queues.longest_reply_wait),
            stuck_replies: queues.stuck_replies,
            approvals: queues.approvals,
        })
    }

    /// One sample for each of the last `minutes` (60 by default, at most a week's), oldest first.
    async fn activity(
        &self,
        ctx: &Context<'_>,
        minutes: Option<i32>,
    ) -> Result<Vec<ActivitySample>> {
        let samples =
            service(ctx).load_activity(minutes.unwrap_or(60)).await?.into_iter().map(|sample| {
                ActivitySample {
                    started_at: time(sample.started_at),
                    delivered: sample.delivered,
                    held: sample.held,
                    dropped: sample.dropped,
                    waiting_turns: sample.waiting_turns,
                    longest_turn_wait_seconds: seconds(sample.longest_wait),
                }
            });
        Ok(samples.collect())
    }
}
