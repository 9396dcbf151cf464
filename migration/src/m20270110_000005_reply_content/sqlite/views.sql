-- `text` includes forwarded text, as `Message.text` does.
DROP VIEW message_log;
DROP VIEW conversation_log;

CREATE VIEW message_log AS
SELECT m.id AS message_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.platform_id AS chat,
  m.account, m.channel_type, m.platform_id, m.thread_id, m.external_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.sender AS sender,
  m.sender_name,
  CASE WHEN m.quotations IS NULL THEN m.text ELSE ltrim(m.text || coalesce((
    SELECT group_concat(char(10) || '[forwarded' || coalesce(' from ' || (q.value ->> 'senderName'), '') || ']'
      || coalesce(char(10) || nullif(q.value ->> 'text', ''), ''), '')
    FROM json_each(m.quotations) q WHERE q.value ->> 'kind' = 'forward'), ''), char(10)) END AS text,
  json(m.attachments) AS attachments,
  json(m.metadata) AS metadata,
  m.is_mention, m.is_bot, m.outcome, m.reason, json(m.decisions) AS decisions,
  strftime('%Y-%m-%d %H:%M:%f', m.sent_at / 1000.0, 'unixepoch') AS sent_at,
  strftime('%Y-%m-%d %H:%M:%f', m.received_at / 1000.0, 'unixepoch') AS received_at
FROM messages m
WHERE m.kind = 'chat';

CREATE VIEW conversation_log AS
SELECT d.session_id, a.slug AS agent, d.seq, 'in' AS direction, m.kind, m.id AS message_id,
  CAST(NULL AS INTEGER) AS reply_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.platform_id AS chat,
  m.account, m.thread_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.sender AS sender,
  m.sender_name,
  CASE WHEN m.quotations IS NULL THEN m.text ELSE ltrim(m.text || coalesce((
    SELECT group_concat(char(10) || '[forwarded' || coalesce(' from ' || (q.value ->> 'senderName'), '') || ']'
      || coalesce(char(10) || nullif(q.value ->> 'text', ''), ''), '')
    FROM json_each(m.quotations) q WHERE q.value ->> 'kind' = 'forward'), ''), char(10)) END AS text,
  d.wake, NULL AS status,
  strftime('%Y-%m-%d %H:%M:%f', m.received_at / 1000.0, 'unixepoch') AS created_at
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
  strftime('%Y-%m-%d %H:%M:%f', o.created_at / 1000.0, 'unixepoch')
FROM outbox o
JOIN sessions s ON s.id = o.session_id
JOIN agent_groups a ON a.id = s.agent_group_id;
