DROP TRIGGER group_entries ON audit_log;
DROP FUNCTION patchbay_group_audit_entries;
DROP TABLE audit_transactions;
DROP TABLE isolation_exposures;
DROP TABLE isolation_policies;

DROP VIEW decision_log;
CREATE VIEW decision_log AS
SELECT m.id AS message_id, to_timestamp(m.received_at / 1000.0) AS received_at,
  m.channel_type, m.account, m.platform_id, m.thread_id, m.sender, m.outcome, m.reason,
  d.value ->> 'agent' AS agent, d.value ->> 'verdict' AS verdict,
  CAST(d.value ->> 'session' AS BIGINT) AS session_id, d.value ->> 'why' AS explanation
FROM messages m LEFT JOIN json_array_elements(CAST(m.decisions AS JSON)) d (value) ON TRUE
WHERE m.kind = 'chat';
