//! Takes back a turn that its worker never received.

use entity::{TurnId, TurnStatus};
use patchbay_core::error::Result;
use patchbay_core::unit_of_work::UnitOfWork;

use crate::query::track_by_ids;
use crate::writer::{Operation, Tx};

/// Makes the turn's session due again, with the attempt that this turn had.
#[derive(Clone)]
pub struct ReleaseTurn(pub TurnId);

impl Operation for ReleaseTurn {
    type Output = ();

    async fn perform(tx: &mut Tx, releases: &[&Self]) -> Result<Vec<Result<()>>> {
        let (mut work, ids) = (UnitOfWork::new(tx.now), releases.iter().map(|it| it.0));
        track_by_ids(&tx.db, &mut work.turns, ids.clone().collect()).await?;
        let session_ids =
            ids.clone().filter_map(|id| Some(work.turns.get(id)?.session_id)).collect();
        track_by_ids(&tx.db, &mut work.sessions, session_ids).await?;
        for id in ids {
            if let Some(turn) = work.turns.get_mut(id)
                && turn.status == TurnStatus::Leased
                && let Some(session) = work.sessions.get_mut(turn.session_id)
            {
                (turn.status, turn.finished_at) = (TurnStatus::Failed, Some(tx.now));
                turn.error =
                    Some("the claim got no response, so this is not an attempt".to_owned());
                (session.turn_id, session.ready_at) = (None, Some(tx.now));
            }
        }
        tx.save(work).await?;
        Ok(vec![Ok(()); releases.len()])
    }
}
