//! The statements that save a [`UnitOfWork`].

use std::collections::BTreeSet;

use entity::{Timestamp, outbound, session, turn};
use patchbay_core::error::Result;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ConnectionTrait, DbBackend, IdenStatic, Iterable, ModelTrait};

use super::Parameters;
use crate::query::ColumnOf;
use crate::writer::WriterConnection;

/// Saves `work`, normally in one round trip.
pub async fn save(db: &WriterConnection, work: &UnitOfWork) -> Result<()> {
    let [closed, relabelled, requeued, appended] = classify_session_updates(work);
    let mut writes = Writes::new(db);
    // PostgreSQL runs the statements of one round trip in no fixed order. So a row that releases
    // a unique key (the active session's, or the lease's) is written before the row that takes it.
    update_session_identities(&mut writes, closed);
    update_turns(&mut writes, work.turns.updates().map(|(_, turn)| turn));
    if work.sessions.inserts().next().is_some()
        || work.turns.inserts().next().is_some()
        || !relabelled.is_empty()
    {
        std::mem::replace(&mut writes, Writes::new(db)).execute(db).await?;
    }
    update_session_identities(&mut writes, relabelled);
    update_session_queues(&mut writes, requeued);
    update_session_positions(&mut writes, appended);
    update_replies(&mut writes, work.replies.updates().map(|(_, reply)| reply));
    writes.insert("sessions", work.sessions.inserts(), "");
    writes.insert("messages", &work.new_messages, "");
    writes.insert("deliveries", &work.new_deliveries, "");
    writes.insert("turns", work.turns.inserts(), "");
    writes.insert("outbox", work.replies.inserts(), "");
    writes.insert(
        "routing_counters",
        work.counters.changes(),
        "ON CONFLICT (counter_key) DO UPDATE SET hit_count = excluded.hit_count,
           started_at = excluded.started_at, expires_at = excluded.expires_at",
    );
    writes.execute(db).await
}

/// SQLite rewrites an index entry whenever its column is assigned, so each session gets the
/// statement with the fewest columns that covers its changes.
fn classify_session_updates(work: &UnitOfWork) -> [Vec<&session::Model>; 4] {
    let mut classes: [Vec<_>; 4] = Default::default();
    for (old, new) in work.sessions.updates() {
        let class = if old.status != new.status {
            0
        } else if (&old.session_key, old.erased_at) != (&new.session_key, new.erased_at) {
            1
        } else if (old.ready_at, old.turn_id, old.done_seq, old.failures)
            != (new.ready_at, new.turn_id, new.done_seq, new.failures)
        {
            2
        } else {
            3
        };
        classes[class].push(new);
    }
    classes
}

fn update_session_positions(writes: &mut Writes, sessions: Vec<&session::Model>) {
    use session::Column::*;
    let columns = [Id, LastSeq, LastWakeSeq, LastMessageAt, Taint, HasUntrustedSender];
    writes.push(&columns, sessions, |batch| {
        format!(
            "UPDATE sessions SET last_seq = batch.last_seq, last_wake_seq = batch.last_wake_seq,
               last_message_at = batch.last_message_at, taint = batch.taint,
               has_untrusted_sender = batch.has_untrusted_sender
             FROM {batch} WHERE sessions.id = batch.id"
        )
    });
}

fn update_session_queues(writes: &mut Writes, sessions: Vec<&session::Model>) {
    use session::Column::*;
    #[rustfmt::skip]
    let columns = [
        Id, LastSeq, LastWakeSeq, LastMessageAt, Taint, HasUntrustedSender,
        ReadyAt, TurnId, DoneSeq, Failures,
    ];
    writes.push(&columns, sessions, |batch| {
        format!(
            "UPDATE sessions SET last_seq = batch.last_seq, last_wake_seq = batch.last_wake_seq,
               last_message_at = batch.last_message_at, taint = batch.taint,
               has_untrusted_sender = batch.has_untrusted_sender,
               ready_at = batch.ready_at, turn_id = batch.turn_id, done_seq = batch.done_seq,
               failures = batch.failures
             FROM {batch} WHERE sessions.id = batch.id"
        )
    });
}

fn update_session_identities(writes: &mut Writes, sessions: Vec<&session::Model>) {
    writes.push(&Vec::from_iter(session::Column::iter()), sessions, |batch| {
        format!(
            "UPDATE sessions SET last_seq = batch.last_seq, last_wake_seq = batch.last_wake_seq,
               last_message_at = batch.last_message_at, taint = batch.taint,
               has_untrusted_sender = batch.has_untrusted_sender,
               ready_at = batch.ready_at, turn_id = batch.turn_id, done_seq = batch.done_seq,
               failures = batch.failures,
               session_key = batch.session_key, label = batch.label, status = batch.status,
               closed_at = batch.closed_at, erased_at = batch.erased_at
             FROM {batch} WHERE sessions.id = batch.id"
        )
    });
}

fn update_turns<'a>(writes: &mut Writes, turns: impl Iterator<Item = &'a turn::Model>) {
    use turn::Column::*;
    writes.push(&[Id, Status, LeaseUntil, FinishedAt, Error, ExitCode, Log], turns, |batch| {
        format!(
            "UPDATE turns SET status = batch.status, lease_until = batch.lease_until,
               finished_at = batch.finished_at, error = batch.error, exit_code = batch.exit_code,
               log = batch.log
             FROM {batch} WHERE turns.id = batch.id"
        )
    });
}

fn update_replies<'a>(writes: &mut Writes, replies: impl Iterator<Item = &'a outbound::Model>) {
    use outbound::Column::*;
    #[rustfmt::skip]
    let columns = [
        Id, Status, BlockReason, ReadyAt, Attempts, PartsSent, Error, ExternalId, FinishedAt,
        BypassPause, BypassListenOnly, BypassWriteDown,
    ];
    writes.push(&columns, replies, |batch| {
        format!(
            "UPDATE outbox SET status = batch.status, block_reason = batch.block_reason,
               ready_at = batch.ready_at, attempts = batch.attempts, parts_sent = batch.parts_sent,
               error = batch.error, external_id = batch.external_id,
               finished_at = batch.finished_at, bypass_pause = batch.bypass_pause,
               bypass_listen_only = batch.bypass_listen_only,
               bypass_write_down = batch.bypass_write_down
             FROM {batch} WHERE outbox.id = batch.id"
        )
    });
}

/// Sets `ready_at` on the first pending reply of each ordering key that has no queue head.
/// Returns the `channel_type` and `account` of each.
pub async fn promote_queue_heads(
    db: &WriterConnection,
    ordering_keys: &BTreeSet<String>,
    now: Timestamp,
) -> Result<Vec<(String, String)>> {
    let mut parameters = Parameters::new(db.get_database_backend());
    let rows = ordering_keys.iter().map(|key| [key.into()]);
    let Some(batch) = parameters.bind_rows(&["ordering_key"], rows) else { return Ok(Vec::new()) };
    let now = parameters.bind(now);
    // Only `outbox_one_head` returns a range of keys in order. Given an equality, PostgreSQL may
    // scan another index of ready replies that was empty when it made the plan.
    let sql = format!(
        "UPDATE outbox SET ready_at = {now}
         WHERE id IN (
             SELECT (SELECT id FROM outbox WHERE ordering_key = batch.ordering_key
                       AND status = 'pending' ORDER BY ordering_key, id LIMIT 1)
             FROM {batch})
           AND (SELECT id FROM outbox head
                WHERE ordering_key BETWEEN outbox.ordering_key AND outbox.ordering_key
                  AND ready_at IS NOT NULL ORDER BY ordering_key LIMIT 1) IS NULL
         RETURNING channel_type, account"
    );
    super::reads::fetch_tuples(db, parameters.into_statement(sql)).await
}

/// Statements that are sent together.
struct Writes {
    parameters: Parameters,
    statements: Vec<String>,
}

impl Writes {
    fn new(db: &WriterConnection) -> Self {
        Self { parameters: Parameters::new(db.get_database_backend()), statements: Vec::new() }
    }

    /// Adds the statement that `build_sql` makes from `{batch}`, unless `models` is empty.
    fn push<'a, M: ModelTrait + 'a>(
        &mut self,
        columns: &[ColumnOf<M>],
        models: impl IntoIterator<Item = &'a M>,
        build_sql: impl FnOnce(String) -> String,
    ) {
        let names: Vec<_> = columns.iter().map(IdenStatic::as_str).collect();
        let rows = models.into_iter().map(|model| columns.iter().map(|column| model.get(*column)));
        self.statements.extend(self.parameters.bind_rows(&names, rows).map(build_sql));
    }

    /// Inserts every column of the entity.
    fn insert<'a, M: ModelTrait + 'a>(
        &mut self,
        table: &str,
        models: impl IntoIterator<Item = &'a M>,
        on_conflict: &str,
    ) {
        let columns = Vec::from_iter(ColumnOf::<M>::iter());
        self.push(&columns, models, |batch| {
            let names = Vec::from_iter(columns.iter().map(IdenStatic::as_str)).join(", ");
            // Without a WHERE clause, SQLite would parse ON CONFLICT as a join condition.
            format!("INSERT INTO {table} ({names}) SELECT * FROM {batch} WHERE TRUE {on_conflict}")
        });
    }

    /// SQLite runs the statements as a script, and PostgreSQL as the parts of one `WITH`.
    async fn execute(self, db: &WriterConnection) -> Result<()> {
        let Self { parameters, statements } = self;
        let Some((last, others)) = statements.split_last() else { return Ok(()) };
        if parameters.backend == DbBackend::Sqlite {
            db.execute_raw(parameters.into_statement(statements.join(";\n"))).await?;
            return Ok(());
        }
        let parts = others.iter().enumerate().map(|(i, sql)| format!("write_{i} AS ({sql})"));
        let sql = match Vec::from_iter(parts).join(",\n") {
            parts if parts.is_empty() => last.clone(),
            parts => format!("WITH {parts}\n{last}"),
        };
        let arguments = parameters.into_postgres_arguments().map_err(sqlx::Error::Encode)?;
        db.execute_postgres(sql, arguments).await
    }
}
