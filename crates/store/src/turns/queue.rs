//! Assigns due sessions to a batch of claims: each agent's oldest first, and the agents round robin.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{MutexGuard, PoisonError};

use entity::{AgentGroupId, SessionId, session};
use patchbay_core::error::Result;
use patchbay_core::unit_of_work::UnitOfWork;

use super::Claim;
use crate::batch_sql::reads;
use crate::writer::Tx;

type Queues = HashMap<AgentGroupId, VecDeque<session::Model>>;

/// Returns the sessions for each claim, and tracks them in `work`.
pub async fn assign_sessions(
    tx: &Tx,
    claims: &[Claim],
    work: &mut UnitOfWork,
) -> Result<Vec<Vec<SessionId>>> {
    let mut limits_by_agent: HashMap<&AgentGroupId, usize> = HashMap::new();
    let mut limit_for_any = 0;
    for claim in claims {
        match &claim.agent_id {
            Some(agent_id) => *limits_by_agent.entry(agent_id).or_default() += claim.limit,
            None => limit_for_any += claim.limit,
        }
    }
    let rotation = list_rotation(tx, limit_for_any).await?;
    let agent_ids: BTreeSet<_> = limits_by_agent.keys().copied().chain(&rotation).collect();
    let agent_ids = Vec::from_iter(agent_ids);

    // An even share is read first. More is needed only if some agents have less than that.
    let even_share = limit_for_any.div_ceil(rotation.len().max(1));
    let mut depth = limits_by_agent.values().max().unwrap_or(&0) + even_share;
    loop {
        let mut sessions = reads::load_due_sessions(&tx.db, &agent_ids, tx.now, depth).await?;
        sessions.sort_unstable_by_key(|session| (session.ready_at, session.id));
        let mut queues = Queues::new();
        for session in sessions {
            queues.entry(session.agent_group_id.clone()).or_default().push_back(session);
        }
        let may_have_more = queues.values().any(|queue| queue.len() == depth);
        let (assigned, last_served) = distribute(claims, queues, &rotation);
        let is_unfilled = |(claim, sessions): (&Claim, &Vec<_>)| {
            claim.agent_id.is_none() && sessions.len() < claim.limit
        };
        if may_have_more && claims.iter().zip(&assigned).any(is_unfilled) {
            depth *= 4;
            continue;
        }
        if let Some(agent_id) = last_served {
            lock_last_served(tx).clone_from(agent_id);
        }
        let ids =
            assigned.iter().map(|sessions| sessions.iter().map(|it| it.id).collect()).collect();
        assigned.into_iter().flatten().for_each(|session| work.sessions.track(session));
        return Ok(ids);
    }
}

/// Also returns the last agent of `rotation` that a session was taken from.
fn distribute<'a>(
    claims: &[Claim],
    mut queues: Queues,
    rotation: &'a [AgentGroupId],
) -> (Vec<Vec<session::Model>>, Option<&'a AgentGroupId>) {
    let (mut rotation, mut last_served) = (VecDeque::from_iter(rotation), None);
    let mut take_next = |agent_id: Option<&AgentGroupId>| match agent_id {
        Some(agent_id) => queues.get_mut(agent_id)?.pop_front(),
        None => loop {
            let agent_id = rotation.pop_front()?;
            if let Some(session) = queues.get_mut(agent_id).and_then(VecDeque::pop_front) {
                rotation.push_back(agent_id);
                last_served = Some(agent_id);
                return Some(session);
            }
        },
    };
    let assigned = claims
        .iter()
        .map(|claim| (0..claim.limit).map_while(|_| take_next(claim.agent_id.as_ref())).collect());
    (assigned.collect(), last_served)
}

/// Returns up to `limit` agents that have work, starting after the one that was served last.
async fn list_rotation(tx: &Tx, limit: usize) -> Result<Vec<AgentGroupId>> {
    if limit == 0 {
        return Ok(Vec::new());
    }
    let (first, last_served) = (AgentGroupId::default(), lock_last_served(tx).clone());
    let mut agent_ids = reads::list_agents_with_work(&tx.db, &last_served, tx.now, limit).await?;
    if agent_ids.len() < limit && last_served != first {
        let wrapped = reads::list_agents_with_work(&tx.db, &first, tx.now, limit - agent_ids.len());
        agent_ids.extend(wrapped.await?.into_iter().filter(|id| *id <= last_served));
    }
    Ok(agent_ids)
}

fn lock_last_served(tx: &Tx) -> MutexGuard<'_, AgentGroupId> {
    tx.node.last_served_agent.lock().unwrap_or_else(PoisonError::into_inner)
}
