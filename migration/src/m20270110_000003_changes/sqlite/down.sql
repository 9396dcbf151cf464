DROP TRIGGER topology_revision_begin_edit;
DROP TRIGGER audit_log_begin_statement;
DELETE FROM schema_comments
WHERE table_name IN ('isolation_policies', 'isolation_exposures', 'audit_transactions');
DROP TABLE audit_transactions;
DROP TABLE isolation_exposures;
DROP TABLE isolation_policies;

DROP VIEW decision_log;
CREATE VIEW decision_log AS
SELECT m.id AS message_id, datetime(m.received_at / 1000, 'unixepoch') AS received_at,
  m.channel_type, m.account, m.platform_id, m.thread_id, m.sender, m.outcome, m.reason,
  d.value ->> 'agent' AS agent, d.value ->> 'verdict' AS verdict,
  CAST(d.value ->> 'session' AS BIGINT) AS session_id, d.value ->> 'why' AS explanation
FROM messages m LEFT JOIN json_each(m.decisions) d ON TRUE
WHERE m.kind = 'chat';
