//! The statements that load what a batch of messages, claims or replies needs.
//!
//! On SQLite, `CROSS JOIN` makes `batch` the outer loop, and on PostgreSQL `LATERAL` does.

use entity::{AgentGroupId, SessionId, Timestamp, delivery, session};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::batch::{StateKeys, StoredState};
use patchbay_core::routing::turn::{MAX_CONTEXT_DELIVERIES, MAX_WAKING_DELIVERIES};
use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement, TryGetableMany};
use serde::de::DeserializeOwned;

use super::Parameters;
use crate::database::with_timeout;

/// How far past its first waking delivery a turn looks for more.
const MAX_LOOKAHEAD: usize = 5000;

/// SQLite's equivalent of `json_agg(s)` for rows of `sessions`.
const SQLITE_SESSIONS_JSON: &str = "json_group_array(json_object(
    'id', s.id, 'agent_group_id', s.agent_group_id, 'session_key', s.session_key, 'mode', s.mode,
    'status', s.status, 'messaging_group_id', s.messaging_group_id, 'label', s.label,
    'taint', s.taint, 'has_untrusted_sender', json(iif(s.has_untrusted_sender, 'true', 'false')),
    'last_seq', s.last_seq, 'last_wake_seq', s.last_wake_seq, 'done_seq', s.done_seq,
    'ready_at', s.ready_at, 'turn_id', s.turn_id, 'failures', s.failures,
    'created_at', s.created_at, 'last_message_at', s.last_message_at, 'closed_at', s.closed_at,
    'erased_at', s.erased_at))";

/// Loads the active sessions, original and erased messages, and counters that `keys` names. Each
/// kind is one JSON array, so that all share a round trip.
pub async fn load_routing_state(
    db: &impl ConnectionTrait,
    keys: &StateKeys<'_>,
) -> Result<StoredState> {
    let mut parameters = Parameters::new(db.get_database_backend());
    let rows =
        keys.fingerprints.iter().map(|&(id, hash, chat)| [id.into(), hash.into(), chat.into()]);
    let messages = parameters.bind_rows(&["external_id", "fingerprint", "platform_id"], rows);
    let queries = [
        select_active_sessions(&mut parameters, keys),
        messages.as_ref().map(|batch| select_original_messages(parameters.backend, batch)),
        messages.as_ref().map(|batch| select_erased_messages(parameters.backend, batch)),
        select_counters(&mut parameters, keys),
    ];
    if queries.iter().all(Option::is_none) {
        return Ok(StoredState::default());
    }
    let [sessions, originals, erased, counters] =
        queries.map(|it| it.unwrap_or("SELECT '[]'".to_owned()));
    let sql = format!("SELECT ({sessions}), ({originals}), ({erased}), ({counters})");
    let row = fetch_tuples(db, parameters.into_statement(sql)).await?.pop();
    let (sessions, originals, erased, counters) = row.unwrap_or_default();
    Ok(StoredState {
        sessions: decode_array("sessions", sessions)?,
        originals: decode_array("messages", originals)?,
        erased_messages: decode_array("erased_messages", erased)?,
        counters: decode_array("routing_counters", counters)?,
        ..StoredState::default()
    })
}

fn select_active_sessions(parameters: &mut Parameters, keys: &StateKeys) -> Option<String> {
    let rows = keys.sessions.iter().map(|key| [(&key.agent_id).into(), (&key.key).into()]);
    let batch = parameters.bind_rows(&["agent_group_id", "session_key"], rows)?;
    Some(match parameters.backend {
        // Only `sessions_one_active` returns this range in order. Given an equality, PostgreSQL
        // may estimate that an agent has few sessions, and read them all.
        DbBackend::Postgres => format!(
            "SELECT json_agg(s)::text FROM {batch}, LATERAL (
               SELECT * FROM sessions
               WHERE status = 'active' AND (session_key, agent_group_id)
                 BETWEEN (batch.session_key, batch.agent_group_id)
                     AND (batch.session_key, batch.agent_group_id)
               ORDER BY session_key, agent_group_id LIMIT 1) s"
        ),
        _ => format!(
            "SELECT {SQLITE_SESSIONS_JSON} FROM {batch} CROSS JOIN sessions s
             WHERE s.status = 'active' AND s.session_key = batch.session_key
               AND s.agent_group_id = batch.agent_group_id"
        ),
    })
}

fn select_original_messages(backend: DbBackend, batch: &str) -> String {
    match backend {
        DbBackend::Postgres => format!(
            "SELECT json_agg(m)::text FROM {batch}, LATERAL (
               SELECT id, external_id, fingerprint, decisions FROM messages
               WHERE external_id = batch.external_id AND fingerprint = batch.fingerprint LIMIT 1) m"
        ),
        _ => format!(
            "SELECT json_group_array(json_object('id', m.id, 'external_id', m.external_id,
                      'fingerprint', m.fingerprint, 'decisions', m.decisions))
             FROM {batch} CROSS JOIN messages m
             WHERE m.external_id = batch.external_id AND m.fingerprint = batch.fingerprint"
        ),
    }
}

fn select_erased_messages(backend: DbBackend, batch: &str) -> String {
    let decisions = "coalesce((SELECT decisions FROM messages WHERE id = e.id), '[]')";
    let is_match = "e.external_id = batch.external_id AND e.platform_id = batch.platform_id";
    match backend {
        DbBackend::Postgres => format!(
            "SELECT json_agg(m)::text FROM {batch}, LATERAL (
               SELECT e.*, {decisions} AS decisions FROM erased_messages e WHERE {is_match} OFFSET 0) m"
        ),
        _ => format!(
            "SELECT json_group_array(json_object('id', e.id, 'channel_type', e.channel_type,
                      'account', e.account, 'platform_id', e.platform_id, 'external_id', e.external_id,
                      'sender_hash', e.sender_hash, 'decisions', {decisions}))
             FROM {batch} CROSS JOIN erased_messages e WHERE {is_match}"
        ),
    }
}

fn select_counters(parameters: &mut Parameters, keys: &StateKeys) -> Option<String> {
    let batch =
        parameters.bind_rows(&["counter_key"], keys.counters.iter().map(|it| [it.into()]))?;
    Some(match parameters.backend {
        DbBackend::Postgres => format!(
            "SELECT json_agg(c)::text FROM {batch}, LATERAL (
               SELECT * FROM routing_counters WHERE counter_key = batch.counter_key LIMIT 1) c"
        ),
        _ => format!(
            "SELECT json_group_array(json_object('counter_key', c.counter_key,
                      'hit_count', hit_count, 'started_at', started_at, 'expires_at', expires_at))
             FROM {batch} CROSS JOIN routing_counters c WHERE c.counter_key = batch.counter_key"
        ),
    })
}

/// Returns up to `limit` agents that have a due session, in id order after `after_id`.
pub async fn list_agents_with_work(
    db: &impl ConnectionTrait,
    after_id: &AgentGroupId,
    now: Timestamp,
    limit: usize,
) -> Result<Vec<AgentGroupId>> {
    // Each step skips to the next agent in the index, however long this agent's queue is.
    let sql = "WITH RECURSIVE due (agent_id, number) AS (
          SELECT (SELECT agent_group_id FROM sessions WHERE agent_group_id > $1 AND ready_at <= $2
                  ORDER BY agent_group_id, ready_at LIMIT 1), 1
          UNION ALL
          SELECT (SELECT agent_group_id FROM sessions WHERE agent_group_id > agent_id AND ready_at <= $2
                  ORDER BY agent_group_id, ready_at LIMIT 1), number + 1
          FROM due WHERE agent_id IS NOT NULL AND number < $3)
        SELECT agent_id FROM due WHERE agent_id IS NOT NULL ORDER BY number";
    let values = [after_id.into(), now.into(), (limit as i64).into()];
    fetch_tuples(db, Statement::from_sql_and_values(db.get_database_backend(), sql, values)).await
}

/// Returns up to `limit` due sessions of each agent: those that have waited longest.
pub async fn load_due_sessions(
    db: &impl ConnectionTrait,
    agent_ids: &[&AgentGroupId],
    now: Timestamp,
    limit: usize,
) -> Result<Vec<session::Model>> {
    let mut parameters = Parameters::new(db.get_database_backend());
    let rows = agent_ids.iter().map(|&id| [id.into()]);
    let Some(batch) = parameters.bind_rows(&["agent_id"], rows) else { return Ok(Vec::new()) };
    let (now, limit) = (parameters.bind(now), parameters.bind(limit as i64));
    let due = format!(
        "FROM sessions WHERE agent_group_id = batch.agent_id AND ready_at <= {now}
         ORDER BY ready_at, id LIMIT {limit}"
    );
    let sql = match parameters.backend {
        DbBackend::Postgres => {
            format!("SELECT json_agg(s)::text FROM {batch}, LATERAL (SELECT * {due}) s")
        }
        _ => format!(
            "SELECT {SQLITE_SESSIONS_JSON} FROM {batch} CROSS JOIN sessions s
             WHERE s.id IN (SELECT id {due})"
        ),
    };
    let json = fetch_tuples(db, parameters.into_statement(sql)).await?.pop().flatten();
    decode_array("sessions", json)
}

/// Returns the `last_seq` of the newest turn of each session, apart from cancelled turns.
pub async fn load_last_turn_ends(
    db: &impl ConnectionTrait,
    session_ids: Vec<SessionId>,
) -> Result<Vec<(SessionId, i64)>> {
    let mut parameters = Parameters::new(db.get_database_backend());
    let rows = session_ids.into_iter().map(|id| [id.into()]);
    let Some(batch) = parameters.bind_rows(&["session_id"], rows) else { return Ok(Vec::new()) };
    let sql = format!(
        "SELECT t.session_id, t.last_seq FROM {batch} CROSS JOIN turns t
         WHERE t.id = (SELECT max(id) FROM turns WHERE session_id = batch.session_id
                         AND status <> 'cancelled')"
    );
    fetch_tuples(db, parameters.into_statement(sql)).await
}

/// For each session and its `max_seq`, returns the waiting deliveries that its next turn could hold.
pub async fn load_waiting_deliveries(
    db: &impl ConnectionTrait,
    sessions: &[(&session::Model, i64)],
) -> Result<Vec<delivery::Model>> {
    let mut parameters = Parameters::new(db.get_database_backend());
    let rows = sessions.iter().map(|&(it, max)| [it.id.into(), it.done_seq.into(), max.into()]);
    let Some(batch) = parameters.bind_rows(&["id", "done_seq", "max_seq"], rows) else {
        return Ok(Vec::new());
    };
    // Only a queue that is longer than one turn needs a search for the turn's bounds.
    let find_wake = |offset| {
        format!(
            "CASE WHEN max_seq - done_seq > {MAX_WAKING_DELIVERIES} THEN (
               SELECT seq FROM deliveries
               WHERE session_id = batch.id AND seq > done_seq AND seq <= max_seq AND wake
                 AND cancelled_turn_id IS NULL
               ORDER BY seq LIMIT 1 OFFSET {offset}) END"
        )
    };
    let (first_wake, last_wake) = (find_wake(0), find_wake(MAX_WAKING_DELIVERIES));
    let sql = format!(
        "WITH bounds AS MATERIALIZED (
           SELECT id, done_seq, coalesce({first_wake}, done_seq + 1) AS first_wake,
             coalesce({last_wake}, max_seq) AS last_wake
           FROM {batch})
         SELECT session_id, seq, message_id, wake, turn_group_hash, content_bytes, debounce_ms,
           cancelled_turn_id
         FROM bounds CROSS JOIN deliveries
         WHERE session_id = bounds.id AND cancelled_turn_id IS NULL
           AND seq >= CASE WHEN first_wake - {MAX_CONTEXT_DELIVERIES} > done_seq
                      THEN first_wake - {MAX_CONTEXT_DELIVERIES} ELSE done_seq + 1 END
           AND seq <= CASE WHEN first_wake + {MAX_LOOKAHEAD} < last_wake
                      THEN first_wake + {MAX_LOOKAHEAD} ELSE last_wake END"
    );
    Ok(delivery::Model::find_by_statement(parameters.into_statement(sql)).all(db).await?)
}

/// Returns those of `ordering_keys` that have a pending reply.
pub async fn list_busy_ordering_keys(
    db: &impl ConnectionTrait,
    ordering_keys: Vec<&String>,
) -> Result<Vec<String>> {
    let mut parameters = Parameters::new(db.get_database_backend());
    let rows = ordering_keys.into_iter().map(|key| [key.into()]);
    let Some(batch) = parameters.bind_rows(&["ordering_key"], rows) else { return Ok(Vec::new()) };
    let sql = format!(
        "SELECT ordering_key FROM {batch}
         WHERE (SELECT id FROM outbox WHERE ordering_key = batch.ordering_key
                  AND status = 'pending' ORDER BY ordering_key, id LIMIT 1) IS NOT NULL"
    );
    fetch_tuples(db, parameters.into_statement(sql)).await
}

pub(super) async fn fetch_tuples<T: TryGetableMany>(
    db: &impl ConnectionTrait,
    statement: Statement,
) -> Result<Vec<T>> {
    let rows = with_timeout(db.query_all_raw(statement)).await?;
    rows.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect()
}

fn decode_array<T: DeserializeOwned>(table: &str, json: Option<String>) -> Result<Vec<T>> {
    serde_json::from_str(json.as_deref().unwrap_or("[]"))
        .map_err(|cause| Error::internal(format!("a row of {table} cannot be decoded: {cause}")))
}
