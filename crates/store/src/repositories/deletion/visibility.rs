//! Hides what a pending deletion has not removed yet.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use entity::session;
use patchbay_core::routing::topology::TableName;
use sea_orm::sea_query::Expr;
use sea_orm::{EntityTrait, QueryFilter, QueryTrait, Select};

use crate::writer::Tx;

/// The flag outlasts each observation, so that one from before a deletion cannot clear it.
const FLAG_DURATION: Duration = Duration::from_secs(10);

/// Whether this node has recently seen a pending deletion. Only then do reads need a filter.
#[derive(Default)]
pub struct DeletionFlag(Mutex<Option<Instant>>);

impl DeletionFlag {
    pub fn record(&self, is_deleting: bool) {
        if is_deleting {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        }
    }

    /// Returns the condition for the visible rows of a table, if some may be hidden.
    pub fn build_filter(&self, table_name: &str) -> Option<Expr> {
        let seen_at = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        seen_at
            .filter(|it| it.elapsed() < FLAG_DURATION)
            .and_then(|_| build_visibility_filter(table_name))
    }

    pub fn hide_deleted_rows<E: EntityTrait>(&self, select: Select<E>) -> Select<E> {
        select.apply_if(self.build_filter(E::default().table_name()), QueryFilter::filter)
    }
}

pub fn build_visibility_filter(table: &str) -> Option<Expr> {
    let is_deleted = |session| {
        format!(
            "EXISTS (SELECT 1 FROM pending_deletions
                     WHERE row_id IN ({session}.agent_group_id, {session}.messaging_group_id))"
        )
    };
    let deliveries = "SELECT 1 FROM deliveries d JOIN sessions s ON s.id = d.session_id
                      WHERE d.message_id = messages.id";
    Some(Expr::cust(match table {
        "agent_groups" | "messaging_groups" => {
            format!("{table}.id NOT IN (SELECT row_id FROM pending_deletions)")
        }
        "sessions" => format!("NOT {}", is_deleted(table)),
        "deliveries" | "turns" | "outbox" | "schedules" | "tool_approvals" => format!(
            "NOT EXISTS (SELECT 1 FROM sessions s WHERE s.id = {table}.session_id AND {})",
            is_deleted("s")
        ),
        "messages" => format!(
            "(NOT EXISTS ({deliveries}) OR EXISTS ({deliveries} AND NOT {}))",
            is_deleted("s")
        ),
        _ => return None,
    }))
}

impl Tx {
    /// Whether `session` belongs to an agent or a chat whose deletion is pending.
    pub(crate) fn is_session_deleted(&self, session: &session::Model) -> bool {
        let is_missing =
            |table, id: &str, is_present: bool| !is_present && !self.topology.is_invalid(table, id);
        let (agent_id, topology) = (&session.agent_group_id, &self.topology);
        self.is_deleting
            && (is_missing(TableName::Agent, agent_id, topology.agents.get(agent_id).is_some())
                || (session.messaging_group_id.as_ref()).is_some_and(|id| {
                    is_missing(TableName::Chat, id, topology.chats.get(id).is_some())
                }))
    }
}
