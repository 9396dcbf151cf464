//! What an operator does with dead turns.

use std::collections::BTreeSet;

use entity::{TurnId, TurnStatus, turn};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::turn::hash_retry_group;
use patchbay_core::unit_of_work::{DeliveryOptions, UnitOfWork};

use crate::Store;
use crate::query::{load_by_ids, track_by_ids};
use crate::repositories::lists;
use crate::writer::{Actor, MAX_TRANSACTION_WEIGHT, Tx};

/// Reading the deliveries of one turn takes as long as writing this many.
const STATEMENT_WEIGHT: usize = 20;

/// Sets dead turns to the `status` `Retried` or `Discarded`. A retry appends the turn's messages to
/// its session again, because the session has continued meanwhile.
///
/// If one of them is not dead, none changes. A retry of many takes several transactions.
pub async fn resolve_dead_turns(
    store: &Store,
    actor: &Actor,
    ids: Vec<TurnId>,
    status: TurnStatus,
) -> Result<Vec<turn::Model>> {
    let mut turns = load_by_ids::<turn::Model>(&store.node.readers, ids.clone()).await?;
    let (mut chunks, mut chunk, mut chunk_weight) = (Vec::new(), Vec::new(), 0);
    for id in BTreeSet::from_iter(ids) {
        let turn = turns.remove(&id).ok_or_else(|| Error::not_found("turn", id))?;
        require_dead(&turn)?;
        chunk.push(id);
        chunk_weight += match status {
            TurnStatus::Retried => STATEMENT_WEIGHT + (turn.last_seq - turn.first_seq) as usize,
            _ => 1,
        };
        if chunk_weight >= MAX_TRANSACTION_WEIGHT {
            chunks.push(std::mem::take(&mut chunk));
            chunk_weight = 0;
        }
    }
    let mut resolved = Vec::new();
    for ids in chunks.into_iter().chain([chunk]) {
        let write =
            store.writer.transact(actor, move |tx| Box::pin(resolve_chunk(tx, ids, status)));
        resolved.extend(write.await?);
    }
    Ok(resolved)
}

fn require_dead(turn: &turn::Model) -> Result<()> {
    (turn.status == TurnStatus::Dead)
        .ok_or_else(|| Error::conflict(format!("turn {} is {}, not dead", turn.id, turn.status)))
}

async fn resolve_chunk(
    tx: &mut Tx,
    ids: Vec<TurnId>,
    status: TurnStatus,
) -> Result<Vec<turn::Model>> {
    let (mut work, mut resolved) = (UnitOfWork::new(tx.now), Vec::new());
    track_by_ids(&tx.db, &mut work.turns, ids.clone()).await?;
    for id in ids {
        let turn = work.turns.require_mut(id)?;
        require_dead(turn)?;
        turn.status = status;
        resolved.push(turn.clone());
    }
    if status == TurnStatus::Retried {
        let session_ids = resolved.iter().map(|turn| turn.session_id).collect();
        track_by_ids(&tx.db, &mut work.sessions, session_ids).await?;
        for turn in &resolved {
            let group_hash = hash_retry_group(turn.id);
            for delivery in lists::deliveries_of_turn(turn).select_in_order().all(&tx.db).await? {
                let options = DeliveryOptions { wake: delivery.wake, ..Default::default() };
                let (message_id, bytes) = (delivery.message_id, delivery.content_bytes);
                work.deliver_in_group(turn.session_id, message_id, bytes, group_hash, options);
            }
        }
    }
    tx.save(work).await?;
    Ok(resolved)
}
