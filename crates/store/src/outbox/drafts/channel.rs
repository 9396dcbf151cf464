//! Leases drafts to channels, and records their results.

use entity::{DraftId, Millis, OutboundStatus, TurnStatus, draft, outbound, turn};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::turn::{REPLY_ATTEMPTS, compute_back_off};
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
};

use super::update::is_draft_allowed;
use super::{delete_draft, find_draft};
use crate::query::{equals_literal, exists, load_by_ids, update_models};
use crate::writer::{Operation, Tx};

fn select_pending_replies(
    own: outbound::Column,
    of_draft: draft::Column,
) -> Select<outbound::Entity> {
    outbound::Entity::find()
        .filter(own.into_expr().eq(of_draft.into_expr()))
        .filter(equals_literal(outbound::Column::Status, OutboundStatus::Pending))
}

/// The condition that a draft has neither a running turn nor a pending reply.
pub(super) fn has_ended(now: Expr) -> Expr {
    let running_turns = turn::Entity::find()
        .filter(turn::Column::Id.into_expr().eq(draft::Column::TurnId.into_expr()))
        .filter(turn::Column::Status.eq(TurnStatus::Leased))
        .filter(turn::Column::LeaseUntil.into_expr().gt(now));
    let replies = select_pending_replies(outbound::Column::Id, draft::Column::ReplyId);
    exists(running_turns).not().and(exists(replies).not())
}

/// Selects the drafts whose messages are to be posted, edited or deleted `now`.
pub(crate) fn select_due_drafts(
    platform: &str,
    account: Option<&str>,
    now: Expr,
) -> Select<draft::Entity> {
    use draft::Column::{
        Account, ChannelType, ExternalId, IsChanged, IsLeased, OrderingKey, ReadyAt, TurnId,
    };
    let earlier_replies = select_pending_replies(outbound::Column::OrderingKey, OrderingKey);
    let needs_update = (TurnId.is_not_null())
        .and(IsChanged.eq(true).or(IsLeased.eq(true)))
        .and(ExternalId.is_not_null().or(exists(earlier_replies).not()));
    draft::Entity::find()
        .filter(ChannelType.eq(platform))
        .apply_if(account, |select, account| select.filter(Account.eq(account)))
        .filter(ReadyAt.into_expr().lte(now.clone()))
        .filter(needs_update.or(has_ended(now)))
}

#[derive(Clone)]
pub struct DraftClaim {
    pub platform: String,
    /// `None` takes the drafts of every account.
    pub account: Option<String>,
    pub limit: usize,
    pub lease: Millis,
}

impl Operation for DraftClaim {
    /// A draft without text is to be retracted.
    type Output = Vec<draft::Model>;

    async fn perform(tx: &mut Tx, claims: &[&Self]) -> Result<Vec<Result<Self::Output>>> {
        let mut results = Vec::new();
        for claim in claims {
            results.push(Ok(claim.lease_drafts(tx).await?));
        }
        Ok(results)
    }
}

impl DraftClaim {
    async fn lease_drafts(&self, tx: &Tx) -> Result<Vec<draft::Model>> {
        // The ended drafts that were never shown are deleted, and must not use up `limit`.
        const MAX_EXAMINED_COUNT: u64 = 200;
        let due_drafts = select_due_drafts(&self.platform, self.account.as_deref(), tx.now.into())
            .order_by_asc(draft::Column::ReadyAt)
            .order_by_asc(draft::Column::Id)
            .limit(MAX_EXAMINED_COUNT)
            .all(&tx.db)
            .await?;
        let turn_ids = due_drafts.iter().filter_map(|draft| draft.turn_id).collect();
        let turns = load_by_ids::<turn::Model>(&tx.db, turn_ids).await?;
        let mut changes = Vec::new();
        for stored in due_drafts {
            let turn = stored.turn_id.and_then(|id| turns.get(&id));
            let is_running =
                turn.is_some_and(|it| it.status == TurnStatus::Leased && it.lease_until > tx.now);
            let mut leased = draft::Model {
                is_changed: false,
                is_leased: true,
                ready_at: tx.now + self.lease,
                attempts: stored.attempts + 1,
                ..stored.clone()
            };
            if !(is_running && is_draft_allowed(tx, &stored)) {
                // A retraction has its own attempts.
                if stored.turn_id.is_some() || stored.reply_id.is_some() {
                    leased.failures = 0;
                }
                (leased.turn_id, leased.reply_id, leased.text) = (None, None, None);
            }
            if leased.text.is_none() && leased.external_id.is_none() {
                delete_draft(tx, stored.id).await?;
            } else if changes.len() < self.limit {
                changes.push([stored, leased]);
            }
        }
        update_models(&tx.db, &changes).await?;
        Ok(changes.into_iter().map(|[_, leased]| leased).collect())
    }
}

#[derive(Clone)]
pub enum DraftOutcome {
    /// The message was posted, edited or deleted. The draft is not offered again within `pause`.
    Applied { external_id: Option<String>, pause: Millis },
    /// With `retry_after` it waits for a rate limit, which does not count as a failure.
    Failed { is_permanent: bool, retry_after: Option<Millis> },
}

/// A channel's result for a draft that it has leased.
#[derive(Clone)]
pub struct DraftReport {
    pub id: DraftId,
    pub attempt: i32,
    /// Set if the caller is restricted to this platform's drafts.
    pub only_platform: Option<String>,
    pub outcome: DraftOutcome,
}

impl Operation for DraftReport {
    type Output = ();

    async fn perform(tx: &mut Tx, reports: &[&Self]) -> Result<Vec<Result<()>>> {
        let mut results = Vec::new();
        for report in reports {
            results.push(report.record_outcome(tx).await?);
        }
        Ok(results)
    }
}

impl DraftReport {
    /// The inner error rejects the report.
    async fn record_outcome(&self, tx: &Tx) -> Result<Result<()>> {
        let Some(stored) = find_draft(tx, draft::Column::Id.eq(self.id)).await? else {
            return Ok(Err(Error::LeaseLost));
        };
        if self.only_platform.as_ref().is_some_and(|platform| *platform != stored.channel_type) {
            return Ok(Err(Error::forbidden("that draft is for another platform")));
        }
        if stored.attempts != self.attempt {
            return Ok(Err(Error::LeaseLost));
        }
        if !stored.is_leased {
            return Ok(Ok(()));
        }
        // A draft that ended during the lease has `is_changed` set, and is retracted next.
        let is_retraction = stored.text.is_none() && !stored.is_changed;
        let mut draft = draft::Model { is_leased: false, ..stored.clone() };
        let is_finished = match &self.outcome {
            DraftOutcome::Applied { external_id, pause } => {
                draft.external_id = external_id.clone().or(draft.external_id);
                if draft.external_id.is_none() {
                    let reason = "is required for a draft that has no message yet";
                    return Ok(Err(Error::bad_input("externalId", reason)));
                }
                (draft.failures, draft.ready_at) = (0, tx.now + *pause);
                true
            }
            DraftOutcome::Failed { is_permanent, retry_after } => {
                draft.failures += i32::from(retry_after.is_none());
                draft.ready_at =
                    tx.now + retry_after.unwrap_or_else(|| compute_back_off(draft.failures));
                let is_final = *is_permanent || draft.failures >= REPLY_ATTEMPTS;
                draft.is_changed = !is_final;
                if is_final {
                    draft.failures = REPLY_ATTEMPTS;
                }
                is_final
            }
        };
        if is_retraction && is_finished {
            return delete_draft(tx, stored.id).await.map(Ok);
        }
        update_models(&tx.db, &[[stored, draft]]).await.map(Ok)
    }
}
