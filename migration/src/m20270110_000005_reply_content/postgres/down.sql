CREATE OR REPLACE VIEW message_log AS
SELECT m.id AS message_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.platform_id AS chat,
  m.account, m.channel_type, m.platform_id, m.thread_id, m.external_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.sender AS sender,
  m.sender_name, m.text, CAST(m.attachments AS JSONB) AS attachments,
  -- JSONB cannot hold U+0000.
  CAST(regexp_replace(m.metadata, '(?<!\\)((?:\\\\)*)\\u0000', '\1\\ufffd', 'g') AS JSONB) AS metadata,
  m.is_mention, m.is_bot, m.outcome, m.reason, CAST(m.decisions AS JSONB) AS decisions,
  to_timestamp(m.sent_at / 1000.0) AS sent_at,
  to_timestamp(m.received_at / 1000.0) AS received_at
FROM messages m
WHERE m.kind = 'chat';

CREATE OR REPLACE VIEW conversation_log AS
SELECT d.session_id, a.slug AS agent, d.seq, 'in' AS direction, m.kind, m.id AS message_id,
  CAST(NULL AS BIGINT) AS reply_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.platform_id AS chat,
  m.account, m.thread_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.sender AS sender,
  m.sender_name, m.text, d.wake, NULL AS status,
  to_timestamp(m.received_at / 1000.0) AS created_at
FROM deliveries d
JOIN messages m ON m.id = d.message_id
JOIN sessions s ON s.id = d.session_id
JOIN agent_groups a ON a.id = s.agent_group_id
WHERE NOT EXISTS (
  SELECT 1 FROM deliveries retry
  WHERE retry.message_id = d.message_id AND retry.session_id + 0 = d.session_id AND retry.seq > d.seq)
UNION ALL
SELECT o.session_id, a.slug, o.after_seq, 'out', 'reply', o.in_reply_to, o.id,
  CASE o.channel_type WHEN 'telegram' THEN 'tg' ELSE o.channel_type END || ':' || o.platform_id,
  o.account, o.thread_id, 'agent:' || a.slug, NULL, o.text, NULL, o.status,
  to_timestamp(o.created_at / 1000.0)
FROM outbox o
JOIN sessions s ON s.id = o.session_id
JOIN agent_groups a ON a.id = s.agent_group_id;

-- The earlier format cannot send a file, and sends its label as text.
UPDATE outbox SET text = text || ' (not sent)' WHERE file_id IS NOT NULL AND status <> 'sent';

DROP TABLE outbox_parts;
DROP TABLE files;
DROP TABLE drafts;
DROP TRIGGER messages_search_quotations ON messages;
DROP INDEX messages_with_quotations;
DROP INDEX outbox_by_external_id;
DROP INDEX outbox_by_file;
ALTER TABLE messaging_groups DROP COLUMN streaming;
ALTER TABLE messages DROP COLUMN subthread_id;
ALTER TABLE messages DROP COLUMN quotations;
ALTER TABLE inbound_messages DROP COLUMN subthread_id;
ALTER TABLE inbound_messages DROP COLUMN quotations;
ALTER TABLE turns DROP COLUMN has_draft;
ALTER TABLE outbox DROP COLUMN subthread_id;
ALTER TABLE outbox DROP COLUMN file_id;
ALTER TABLE outbox DROP COLUMN has_draft;
