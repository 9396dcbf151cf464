//! Leases turns to workers.

use std::collections::{HashMap, HashSet};

use entity::{AgentGroupId, Millis, SessionId, TurnStatus, delivery, message, session, turn};
use patchbay_core::error::Result;
use patchbay_core::routing::debounce::compute_start_time;
use patchbay_core::routing::topology::Topology;
use patchbay_core::routing::turn::{
    estimate_delivery_bytes, fail_turn, select_deliveries, start_turn,
};
use patchbay_core::unit_of_work::UnitOfWork;

use super::messages::TurnMessages;
use super::{queue, save_turns};
use crate::batch_sql::reads;
use crate::query::track_by_ids;
use crate::writer::{CLAIM_INCOMPLETE, Operation, Tx};

/// How often one transaction replaces the sessions that turn out to have no work.
const MAX_ROUNDS: usize = 3;
/// A claim takes no further turn that would make it larger than this.
const MAX_CLAIM_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Claim {
    /// `None` takes any agent's turns.
    pub agent_id: Option<AgentGroupId>,
    /// The slug that an admin named, which direct SQL may have given to another agent since.
    pub slug: Option<String>,
    pub limit: usize,
    pub lease: Millis,
}

pub struct Claimed {
    pub turn: turn::Model,
    pub session: session::Model,
    pub deliveries: TurnDeliveries,
}

/// The messages of a large turn are not loaded under the write lock.
type TurnDeliveries = Vec<(delivery::Model, Option<message::Model>)>;

impl Claim {
    /// If no agent has `slug` now, the empty id finds no work.
    fn resolve_slug(&self, tx: &Tx) -> Self {
        let find_id = |slug| tx.topology.agent_named(slug).map(|agent| agent.id.clone());
        let named_id = self.slug.as_deref().map(|slug| find_id(slug).unwrap_or_default());
        Self { agent_id: named_id.or_else(|| self.agent_id.clone()), slug: None, ..*self }
    }
}

impl Operation for Claim {
    type Output = Vec<Claimed>;

    fn estimate_rows(&self, _: &Topology) -> usize {
        self.limit
    }

    async fn perform(tx: &mut Tx, claims: &[&Self]) -> Result<Vec<Result<Vec<Claimed>>>> {
        let claims: Vec<_> = claims.iter().map(|claim| claim.resolve_slug(tx)).collect();
        // A chosen session can turn out to have no work. Then the choice is made again.
        let mut round = 0;
        loop {
            round += 1;
            let mut work = UnitOfWork::new(tx.now);
            let assigned = queue::assign_sessions(tx, &claims, &mut work).await?;
            let mut session_ids = assigned.concat();
            let mut skipped_ids = expire_leases(tx, &mut work, &session_ids).await?;
            session_ids.retain(|id| !skipped_ids.contains(id));
            let mut next_turns = load_next_turns(tx, &mut work, &session_ids).await?;
            skipped_ids.extend(session_ids.iter().filter(|id| !next_turns.contains_key(id)));
            if skipped_ids.is_empty() || round == MAX_ROUNDS {
                let results = claims.iter().zip(assigned).map(|(claim, session_ids)| {
                    let claimed = lease_turns(tx, &mut work, claim, &session_ids, &mut next_turns);
                    (!claimed.is_empty() || session_ids.is_empty()).ok_or(CLAIM_INCOMPLETE)?;
                    Ok(claimed)
                });
                let results = results.collect();
                save_turns(tx, work).await?;
                return Ok(results);
            }
            save_turns(tx, work).await?;
        }
    }
}

/// Fails the turns that these due sessions still have. Returns the sessions whose turn is now dead.
async fn expire_leases(
    tx: &Tx,
    work: &mut UnitOfWork,
    session_ids: &[SessionId],
) -> Result<HashSet<SessionId>> {
    let turn_ids =
        Vec::from_iter(session_ids.iter().filter_map(|id| work.sessions.get(*id)?.turn_id));
    track_by_ids(&tx.db, &mut work.turns, turn_ids.clone()).await?;
    let mut dead_ids = HashSet::new();
    for id in turn_ids {
        let Some(turn) = work.turns.get_mut(id) else { continue };
        let Some(session) = work.sessions.get_mut(turn.session_id) else { continue };
        turn.error = Some("the lease expired".to_owned());
        fail_turn(turn, session, Some(turn.lease_until), tx.now);
        dead_ids.extend((turn.status == TurnStatus::Dead).then_some(session.id));
    }
    Ok(dead_ids)
}

/// Returns the deliveries of each session's next turn. If all the waking messages of some turn are
/// erased or deleted, it moves that session past them and leaves it out.
/// It also leaves out a session whose burst continues, and postpones that.
async fn load_next_turns(
    tx: &Tx,
    work: &mut UnitOfWork,
    session_ids: &[SessionId],
) -> Result<HashMap<SessionId, TurnDeliveries>> {
    let sessions: Vec<_> = session_ids.iter().filter_map(|id| work.sessions.get(*id)).collect();
    let bounded = find_max_seqs(tx, sessions).await?;
    let mut waiting = reads::load_waiting_deliveries(&tx.db, &bounded).await?;
    let max_seqs: Vec<_> =
        bounded.iter().map(|(session, max_seq)| (session.id, *max_seq)).collect();
    waiting.sort_unstable_by_key(|delivery| (delivery.session_id, delivery.seq));
    let by_session = waiting.chunk_by(|a, b| a.session_id == b.session_id);
    let selected: Vec<_> = by_session.flat_map(select_deliveries).collect();
    let messages = TurnMessages::load(tx, &selected).await?;

    let mut next_turns: HashMap<_, TurnDeliveries> = HashMap::new();
    for delivery in selected {
        let deliveries = next_turns.entry(delivery.session_id).or_default();
        deliveries.extend(messages.attach_to(delivery));
    }
    for (id, max_seq) in max_seqs {
        let session = work.sessions.require_mut(id)?;
        if tx.is_session_deleted(session) {
            session.ready_at = None;
            next_turns.remove(&id);
            continue;
        }
        let deliveries = next_turns.get(&id).map_or(&[][..], Vec::as_slice);
        if deliveries.iter().any(|(delivery, _)| delivery.wake && messages.has_text(delivery)) {
            let waking = deliveries.iter().filter(|(delivery, _)| delivery.wake);
            let times =
                waking.filter_map(|(it, _)| Some((messages.get_received_at(it)?, it.debounce_ms)));
            if let Some(start_time) = compute_start_time(times).filter(|it| *it > tx.now) {
                session.ready_at = Some(start_time);
                next_turns.remove(&id);
            }
            continue;
        }
        next_turns.remove(&id);
        let own =
            waiting.chunk_by(|a, b| a.session_id == b.session_id).find(|it| it[0].session_id == id);
        let last_seq = select_deliveries(own.unwrap_or_default()).last().map(|last| last.seq);
        if last_seq.is_none() && max_seq == session.last_wake_seq {
            // Every waking delivery is cancelled or deleted. The context stays for the next turn.
            (session.last_wake_seq, session.failures, session.ready_at) =
                (session.done_seq, 0, None);
            continue;
        }
        (session.done_seq, session.failures) = (last_seq.unwrap_or(max_seq), 0);
        session.ready_at.take_if(|_| session.done_seq >= session.last_wake_seq);
    }
    Ok(next_turns)
}

/// Pairs each session with the highest `seq` that its next turn may hold. A further attempt ends
/// where the last one did, so that its failure cannot affect a newer message.
async fn find_max_seqs<'a>(
    tx: &Tx,
    sessions: Vec<&'a session::Model>,
) -> Result<Vec<(&'a session::Model, i64)>> {
    let failing_ids = sessions.iter().filter(|it| it.failures > 0).map(|it| it.id).collect();
    let failed_ends: HashMap<_, _> =
        reads::load_last_turn_ends(&tx.db, failing_ids).await?.into_iter().collect();
    let pairs = sessions.into_iter().map(|session| {
        let failed_end = failed_ends.get(&session.id).filter(|end| **end > session.done_seq);
        (session, failed_end.copied().unwrap_or(session.last_wake_seq))
    });
    Ok(pairs.collect())
}

fn lease_turns(
    tx: &mut Tx,
    work: &mut UnitOfWork,
    claim: &Claim,
    session_ids: &[SessionId],
    next_turns: &mut HashMap<SessionId, TurnDeliveries>,
) -> Vec<Claimed> {
    let mut claim_bytes = 0;
    let lease = |&session_id| {
        let session = work.sessions.get_mut(session_id)?;
        let deliveries = next_turns.remove(&session_id)?;
        let rows: Vec<_> = deliveries.iter().map(|(delivery, _)| delivery).collect();
        let turn_bytes: usize = rows.iter().copied().map(estimate_delivery_bytes).sum();
        if claim_bytes > 0 && claim_bytes + turn_bytes > MAX_CLAIM_BYTES {
            return None;
        }
        claim_bytes += turn_bytes;
        let turn = start_turn(tx.ids.allocate(), session, &rows, tx.now, claim.lease)?;
        work.turns.put(turn.clone());
        Some(Claimed { turn, session: session.clone(), deliveries })
    };
    session_ids.iter().filter_map(lease).collect()
}
