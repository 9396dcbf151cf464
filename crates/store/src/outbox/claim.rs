//! Leases replies to channels.

use std::collections::{BTreeMap, HashSet, VecDeque};

use entity::{Millis, OutboundStatus, outbound};
use patchbay_core::error::Result;
use patchbay_core::routing::topology::Topology;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};

use super::preparation::prepare_replies;
use super::{ChannelFeatures, backlog, save_replies};
use crate::writer::{CLAIM_INCOMPLETE, Operation, Tx};

/// How often one transaction reads a queue again after heads that may not be sent.
const MAX_ROUNDS: usize = 2;

#[derive(Clone)]
pub struct OutboundClaim {
    pub platform: String,
    /// `None` takes the replies of every account.
    pub account: Option<String>,
    pub limit: usize,
    pub lease: Millis,
    pub features: ChannelFeatures,
}

impl Operation for OutboundClaim {
    type Output = Vec<outbound::Model>;

    fn estimate_rows(&self, _: &Topology) -> usize {
        self.limit
    }

    async fn perform(tx: &mut Tx, claims: &[&Self]) -> Result<Vec<Result<Self::Output>>> {
        // For each queue, one slot for every requested reply, which holds the index of its claim.
        let mut queues: BTreeMap<_, VecDeque<usize>> = BTreeMap::new();
        for (index, claim) in claims.iter().enumerate() {
            let slots = queues.entry((&claim.platform, &claim.account)).or_default();
            slots.extend(std::iter::repeat_n(index, claim.limit));
        }
        let mut results = vec![Vec::new(); claims.len()];
        let mut incomplete_claims = HashSet::new();
        for ((platform, account), mut slots) in queues {
            // A head that may not be sent is replaced by the next reply, so the queue is read again.
            let due_heads = select_due_heads(tx, platform, account.as_deref());
            for round in 1..=MAX_ROUNDS {
                let (mut work, mut skipped_keys) = (UnitOfWork::new(tx.now), Vec::new());
                let heads = due_heads.clone().limit(slots.len() as u64).all(&tx.db).await?;
                let deleted_ids = backlog::list_deleted_sessions(tx, &heads).await?;
                for mut reply in heads {
                    work.replies.track(reply.clone());
                    backlog::recheck_reply(tx, &mut reply, &deleted_ids);
                    if reply.status != OutboundStatus::Pending {
                        skipped_keys.push(reply.ordering_key.clone());
                    } else if let Some(index) = slots.pop_front() {
                        reply.attempts += 1;
                        reply.ready_at = Some(tx.now + claims[index].lease);
                        results[index].push(reply.clone());
                    }
                    work.replies.put(reply);
                }
                backlog::recheck_backlog(tx, &mut work, due_heads.clone(), &skipped_keys).await?;
                save_replies(tx, work, &HashSet::new()).await?;
                if skipped_keys.is_empty() || slots.is_empty() {
                    break;
                } else if round == MAX_ROUNDS {
                    incomplete_claims.extend(slots.iter().copied());
                }
            }
        }
        for (claim, replies) in claims.iter().zip(&mut results) {
            prepare_replies(tx, claim.features, replies).await?;
        }
        let results = results.into_iter().enumerate().map(|(index, replies)| {
            let is_incomplete = replies.is_empty() && incomplete_claims.contains(&index);
            if is_incomplete { Err(CLAIM_INCOMPLETE) } else { Ok(replies) }
        });
        Ok(results.collect())
    }
}

fn select_due_heads(tx: &Tx, platform: &str, account: Option<&str>) -> Select<outbound::Entity> {
    use outbound::Column::{Account, ChannelType, Id, ReadyAt};
    outbound::Entity::find()
        .filter(ChannelType.eq(platform))
        .apply_if(account, |select, account| select.filter(Account.eq(account)))
        .filter(ReadyAt.lte(tx.now))
        .order_by_asc(ReadyAt)
        .order_by_asc(Id)
}
