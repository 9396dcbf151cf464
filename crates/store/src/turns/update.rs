//! What a worker does with a turn that it has leased.

use std::collections::HashMap;

use entity::{AgentGroupId, Millis, TurnId, TurnStatus, outbound, session_state, turn};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Topology;
use patchbay_core::routing::turn::{compute_back_off, fail_turn, finish_turn};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use super::interruption::handle_interrupted_turns;
use crate::outbox::{Reply, ReplyBuilder};
use crate::query::insert_models;
use crate::repositories::sessions::{check_owner, delete_states};
use crate::writer::{MAX_TRANSACTION_WEIGHT, Operation, Tx};

/// Of the replies that one transaction returns for completions that are repeated.
const MAX_REPEATED_BYTES: usize = 16 << 20;

/// How a worker's run ended, for the operator.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub exit_code: Option<i32>,
    pub log: Option<String>,
    /// Replaces the session's state when the turn completes.
    pub session_state: Option<String>,
}

pub enum TurnAction {
    Complete(Vec<Reply>, Report),
    Send(Vec<Reply>),
    Broadcast { text: String, platform: Option<String> },
    Extend(Millis),
    Fail { error: Option<String>, retry: bool, report: Report },
}

pub struct TurnUpdate {
    pub id: TurnId,
    /// Set if the caller is restricted to this agent's turns.
    pub only_agent: Option<AgentGroupId>,
    pub action: TurnAction,
}

pub struct Updated {
    pub turn: turn::Model,
    pub replies: Vec<outbound::Model>,
}

struct TurnUpdateBatch {
    builder: ReplyBuilder,
    /// The replies of the turns that this batch completed, which are not stored yet.
    completed: HashMap<TurnId, Vec<outbound::Model>>,
    repeated_bytes: usize,
    session_states: Vec<session_state::Model>,
}

impl Operation for TurnUpdate {
    type Output = Updated;

    fn estimate_bytes(&self) -> usize {
        match &self.action {
            TurnAction::Complete(replies, _) | TurnAction::Send(replies) => {
                replies.iter().map(|reply| reply.text.len()).sum()
            }
            _ => 0,
        }
    }

    fn estimate_rows(&self, _: &Topology) -> usize {
        match &self.action {
            TurnAction::Complete(replies, _) | TurnAction::Send(replies) => replies.len(),
            TurnAction::Broadcast { .. } => MAX_TRANSACTION_WEIGHT,
            _ => 1,
        }
    }

    async fn perform(tx: &mut Tx, updates: &[&Self]) -> Result<Vec<Result<Updated>>> {
        let builder = ReplyBuilder::load(tx, updates.iter().map(|it| it.id).collect()).await?;
        let (completed, session_states) = Default::default();
        let mut batch = TurnUpdateBatch { builder, completed, repeated_bytes: 0, session_states };
        let mut results = Vec::new();
        for update in updates {
            results.push(match batch.authorize(update) {
                Ok(turn) => batch.apply(tx, turn, &update.action).await?,
                Err(rejection) => Err(rejection),
            });
        }
        handle_interrupted_turns(tx, &mut batch.builder.work).await?;
        if !batch.session_states.is_empty() {
            delete_states(tx, batch.session_states.iter().map(|it| it.session_id).collect())
                .await?;
            insert_models(&tx.db, &batch.session_states).await?;
        }
        batch.builder.save(tx).await?;
        Ok(results)
    }
}

impl TurnUpdateBatch {
    fn authorize(&mut self, update: &TurnUpdate) -> Result<turn::Model> {
        let work = &mut self.builder.work;
        let turn = work.turns.require_mut(update.id)?;
        let session = work.sessions.get(turn.session_id).ok_or(Error::LeaseLost)?;
        check_owner(session, update.only_agent.as_deref()).map(|()| turn.clone())
    }

    /// The inner error rejects this update; the outer one is the database's.
    async fn apply(
        &mut self,
        tx: &mut Tx,
        mut turn: turn::Model,
        action: &TurnAction,
    ) -> Result<Result<Updated>> {
        let written = match (turn.status, action) {
            (TurnStatus::Completed, TurnAction::Complete(..)) => {
                if self.repeated_bytes > MAX_REPEATED_BYTES {
                    return Ok(Err(Error::unavailable(
                        "too many large completions are being repeated",
                    )));
                }
                let replies = self.load_final_replies(tx, &turn).await?;
                self.repeated_bytes += replies.iter().map(|it| it.text.len() + 1024).sum::<usize>();
                return Ok(Ok(Updated { turn, replies }));
            }
            (status, _) if status != TurnStatus::Leased => Err(Error::LeaseLost),
            (_, TurnAction::Complete(replies, _)) => {
                self.builder.add_replies(tx, &turn, replies, true).await?
            }
            (_, TurnAction::Send(replies)) => {
                self.builder.add_replies(tx, &turn, replies, false).await?
            }
            (_, TurnAction::Broadcast { text, platform }) => {
                self.builder.add_broadcast(tx, &turn, text, platform.as_deref())
            }
            (_, TurnAction::Extend(_) | TurnAction::Fail { .. }) => Ok(Vec::new()),
        };
        let replies = match written {
            Ok(replies) => replies,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let session = self.builder.work.sessions.require_mut(turn.session_id)?;
        match action {
            TurnAction::Complete(_, report) => {
                (turn.exit_code, turn.log) = (report.exit_code, report.log.clone());
                finish_turn(&mut turn, session, TurnStatus::Completed, tx.now);
                self.completed.insert(turn.id, replies.clone());
                if let Some(state) = report.session_state.clone() {
                    let session_id = turn.session_id;
                    self.session_states.push(session_state::Model { session_id, state });
                }
            }
            TurnAction::Fail { error, retry, report } => {
                turn.error.clone_from(error);
                (turn.exit_code, turn.log) = (report.exit_code, report.log.clone());
                let retry_at = retry.then(|| tx.now + compute_back_off(turn.attempt));
                fail_turn(&mut turn, session, retry_at, tx.now);
            }
            TurnAction::Extend(duration) => {
                turn.lease_until = tx.now + *duration;
                session.ready_at = Some(turn.lease_until);
            }
            TurnAction::Send(_) | TurnAction::Broadcast { .. } => {}
        }
        self.builder.work.turns.put(turn.clone());
        Ok(Ok(Updated { turn, replies }))
    }

    /// Returns the replies with which `turn` was completed, for a caller that repeats the call.
    async fn load_final_replies(
        &self,
        tx: &Tx,
        turn: &turn::Model,
    ) -> Result<Vec<outbound::Model>> {
        use outbound::Column::{AfterSeq, CompletesTurn, Id, SessionId, TurnId};
        if let Some(replies) = self.completed.get(&turn.id) {
            return Ok(replies.clone());
        }
        let replies = outbound::Entity::find()
            .filter(SessionId.eq(turn.session_id))
            .filter(AfterSeq.eq(turn.last_seq))
            .filter(TurnId.eq(turn.id))
            .filter(CompletesTurn.eq(true));
        Ok(replies.order_by_asc(Id).all(&tx.db).await?)
    }
}
