//! What must hold of a database, whatever happened to its servers.

use std::collections::HashSet;

use super::load::Acknowledged;
use crate::support::TestDatabase;

/// Each finds the rows that violate an invariant.
const INVARIANT_QUERIES: [(&str, &str); 9] = [
    (
        "a message is stored twice",
        "messages WHERE external_id IS NOT NULL GROUP BY external_id HAVING count(*) > 1",
    ),
    (
        "sequence numbers have a gap",
        "sessions s LEFT JOIN deliveries d ON d.session_id = s.id GROUP BY s.id, s.last_seq \
         HAVING count(d.seq) <> s.last_seq OR max(d.seq) <> s.last_seq",
    ),
    (
        "a key has two active sessions",
        "sessions WHERE status = 'active' GROUP BY agent_group_id, session_key HAVING count(*) > 1",
    ),
    (
        "a decision has not exactly one delivery",
        "decision_log l WHERE verdict = 'woke' AND 1 <> (SELECT count(*) FROM deliveries d \
         WHERE d.message_id = l.message_id AND d.session_id = l.session_id)",
    ),
    (
        "a delivery was not finished by exactly one turn",
        "deliveries d JOIN sessions s ON s.id = d.session_id WHERE wake AND seq <= done_seq \
         AND 1 <> (SELECT count(*) FROM turns t WHERE t.session_id = s.id \
         AND t.status IN ('completed', 'dead') AND d.seq BETWEEN t.first_seq AND t.last_seq)",
    ),
    (
        "a session had two leases at once",
        "(SELECT status, lease_until, finished_at, \
         lead(claimed_at) OVER (PARTITION BY session_id ORDER BY id) AS next FROM turns) t \
         WHERE next < CASE WHEN status = 'completed' OR finished_at < lease_until \
         THEN finished_at ELSE lease_until END",
    ),
    (
        "a reply is written twice",
        "outbox WHERE notice_kind IS NULL GROUP BY text HAVING count(*) > 1",
    ),
    (
        "completed turns and replies differ in number",
        "id_counter WHERE (SELECT count(*) FROM turns WHERE status = 'completed') \
         <> (SELECT count(*) FROM outbox WHERE notice_kind IS NULL)",
    ),
    ("an id is ahead of the counter", "messages, id_counter WHERE messages.id > last_id"),
];

pub async fn check(db: &TestDatabase, acknowledged: &Acknowledged) {
    for (violation, rows) in INVARIANT_QUERIES {
        assert_eq!(db.count(&format!("(SELECT 1 FROM {rows}) violations")).await, 0, "{violation}");
    }
    assert!(db.count("decision_log WHERE verdict = 'woke'").await >= acknowledged.messages.len());
    let messages =
        acknowledged.messages.iter().map(|(external, id)| format!("{id} message {external}"));
    for (expected, select) in [
        (&messages.collect(), "SELECT id || ' ' || text FROM messages WHERE text IS NOT NULL"),
        (&acknowledged.claimed, "SELECT CAST(id AS TEXT) FROM turns"),
        (&acknowledged.completed, "SELECT text FROM outbox"),
        (&acknowledged.sent, "SELECT CAST(id AS TEXT) FROM outbox WHERE status = 'sent'"),
    ] {
        let stored: HashSet<String> = db.sql(select).await.into_iter().collect();
        let lost: Vec<_> = expected.difference(&stored).collect();
        assert!(lost.is_empty(), "acknowledged, but not in `{select}`: {lost:?}");
    }
    if !db.is_postgres() {
        assert_eq!(db.sql("PRAGMA integrity_check").await, ["ok"]);
    }
}
