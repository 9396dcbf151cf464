//! What a channel reports about a reply that it has leased.

use std::collections::HashSet;

use entity::{Millis, OutboundId, OutboundStatus, Timestamp, outbound, outbound_part};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::reply::finish_reply;
use patchbay_core::routing::turn::{REPLY_ATTEMPTS, compute_back_off};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::{Expr, OnConflict, Query};
use sea_orm::{
    ConnectionTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
};

use super::backlog::truncate_text;
use super::{drafts, save_replies};
use crate::Store;
use crate::database::with_timeout;
use crate::query::has_any;
use crate::writer::{Operation, Tx};

/// The result of an update has at most this many characters of the text, so that a batch is small.
pub const UPDATED_TEXT_LENGTH: usize = 4096;
/// How many of the newest replies are searched for one that a platform reports as undelivered.
const BOUNCE_SEARCH_WINDOW: u64 = 100_000;

#[derive(Clone)]
pub enum OutboundAction {
    Ack {
        external_id: Option<String>,
    },
    /// Without `retry_after` it backs off by its number of attempts.
    Fail {
        error: String,
        permanent: bool,
        retry_after: Option<Millis>,
    },
    Extend(Millis),
    /// The platform had accepted the reply, and now says that it never arrived.
    Bounce(String),
    /// Returns it to the queue to wait for a rate limit, which does not count as an attempt.
    Postpone(Millis),
}

#[derive(Clone)]
pub struct OutboundUpdate {
    pub id: OutboundId,
    /// Set if the caller is restricted to this platform's replies.
    pub only_platform: Option<String>,
    /// The attempt that the caller holds. With it, a channel that lost its lease changes nothing.
    pub attempt: Option<i32>,
    pub parts_sent: Option<i32>,
    /// The platform's id of a part that was sent, by which a quotation finds the reply.
    pub part_external_id: Option<String>,
    pub action: OutboundAction,
}

impl Operation for OutboundUpdate {
    type Output = outbound::Model;

    async fn perform(tx: &mut Tx, updates: &[&Self]) -> Result<Vec<Result<outbound::Model>>> {
        let mut work = UnitOfWork::new(tx.now);
        let has_id = has_any(&tx.db, outbound::Column::Id, updates.iter().map(|it| it.id));
        let select = truncate_text(outbound::Entity::find().filter(has_id), UPDATED_TEXT_LENGTH);
        select.all(&tx.db).await?.into_iter().for_each(|reply| work.replies.track(reply));
        let results = updates.iter().map(|update| {
            let reply = work.replies.require_mut(update.id)?;
            update.apply(reply, tx.now).map(|()| reply.clone())
        });
        let results: Vec<_> = results.collect();
        for (update, _) in updates.iter().zip(&results).filter(|(_, result)| result.is_ok()) {
            update.record_part(tx).await?;
        }
        drafts::delete_replaced_drafts(tx, &work).await?;
        save_replies(tx, work, &HashSet::new()).await?;
        Ok(results)
    }
}

impl OutboundUpdate {
    async fn record_part(&self, tx: &Tx) -> Result<()> {
        let Some(external_id) = self.part_external_id.clone() else { return Ok(()) };
        let part = outbound_part::Model { outbound_id: self.id, external_id };
        let key = [outbound_part::Column::OutboundId, outbound_part::Column::ExternalId];
        outbound_part::Entity::insert(part.into_active_model())
            .on_conflict(OnConflict::columns(key).do_nothing().to_owned())
            .exec_without_returning(&tx.db)
            .await?;
        Ok(())
    }

    fn apply(&self, reply: &mut outbound::Model, now: Timestamp) -> Result<()> {
        if self.only_platform.as_ref().is_some_and(|platform| *platform != reply.channel_type) {
            return Err(Error::forbidden("that reply is for another platform"));
        }
        if reply.attempts == 0 {
            return Err(Error::conflict(format!(
                "outbound message {} has not been claimed",
                reply.id
            )));
        }
        let is_leased = reply.ready_at.is_some()
            && self.attempt.is_none_or(|attempt| attempt == reply.attempts);
        match &self.action {
            OutboundAction::Ack { .. } if reply.status == OutboundStatus::Sent => {}
            // A late acknowledgement still counts, because the chat has the reply.
            OutboundAction::Ack { external_id } => {
                (reply.external_id, reply.error, reply.block_reason) =
                    (external_id.clone(), None, None);
                finish_reply(reply, OutboundStatus::Sent, now);
            }
            OutboundAction::Bounce(error) if reply.status == OutboundStatus::Sent => {
                (reply.error, reply.parts_sent) = (Some(error.clone()), 0);
                finish_reply(reply, OutboundStatus::Failed, now);
            }
            OutboundAction::Bounce(_) => {}
            _ if !is_leased => return Err(Error::LeaseLost),
            OutboundAction::Extend(duration) => reply.ready_at = Some(now + *duration),
            OutboundAction::Postpone(wait) => {
                (reply.ready_at, reply.attempts) = (Some(now + *wait), reply.attempts - 1);
            }
            OutboundAction::Fail { error, permanent, retry_after } => {
                reply.error = Some(error.clone());
                reply.ready_at =
                    Some(now + retry_after.unwrap_or_else(|| compute_back_off(reply.attempts)));
                if *permanent || reply.attempts >= REPLY_ATTEMPTS {
                    finish_reply(reply, OutboundStatus::Failed, now);
                }
            }
        }
        reply.parts_sent = Ord::max(reply.parts_sent, self.parts_sent.unwrap_or(0));
        Ok(())
    }
}

impl Store {
    /// Whether a channel has claimed a reply of this account, and has not reported on it yet.
    pub async fn has_unacknowledged_reply(&self, platform: &str, account: &str) -> Result<bool> {
        use outbound::Column::{Account, Attempts, ChannelType, Id, ReadyAt};
        let leased = outbound::Entity::find()
            .select_only()
            .column(Id)
            .filter(Expr::col(ChannelType).eq(platform).and(Expr::col(Account).eq(account)))
            .filter(Expr::col(ReadyAt).gt(self.node.clock.now()))
            .filter(Expr::col(Attempts).gt(0));
        Ok(with_timeout(leased.into_tuple::<i64>().one(&self.node.readers)).await?.is_some())
    }

    /// Returns the recent reply that has `external_id` on its platform.
    pub async fn find_sent_reply(
        &self,
        platform: &str,
        account: &str,
        external_id: &str,
    ) -> Result<Option<OutboundId>> {
        use outbound::Column::{Account, ChannelType, ExternalId, Id};
        let recent =
            outbound::Entity::find().select_only().columns([Id, ChannelType, Account, ExternalId]);
        let select = Query::select()
            .column(Id)
            .from_subquery(
                recent.order_by_desc(Id).limit(BOUNCE_SEARCH_WINDOW).into_query(),
                "recent",
            )
            .and_where(Expr::col(ChannelType).eq(platform))
            .and_where(Expr::col(Account).eq(account))
            .and_where(Expr::col(ExternalId).eq(external_id))
            .limit(1)
            .take();
        let row = with_timeout(self.node.readers.query_one(&select)).await?;
        Ok(row.map(|row| row.try_get_by_index(0)).transpose()?)
    }
}
