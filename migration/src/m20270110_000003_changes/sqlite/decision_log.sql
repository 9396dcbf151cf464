DROP VIEW decision_log;
CREATE VIEW decision_log AS
SELECT m.id AS message_id, datetime(m.received_at / 1000, 'unixepoch') AS received_at,
  m.channel_type, m.account, m.platform_id, m.thread_id, m.sender, m.outcome, m.reason,
  d.value ->> 'agent' AS agent, d.value ->> 'verdict' AS verdict,
  CAST(d.value ->> 'session' AS BIGINT) AS session_id, d.value ->> 'why' AS explanation,
  CAST(d.value ->> 'revision' AS BIGINT) AS revision
FROM messages m LEFT JOIN json_each(m.decisions) d ON TRUE
WHERE m.kind = 'chat';
