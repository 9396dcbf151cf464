CREATE VIEW wiring_list AS
SELECT w.id AS wiring_id,
  CASE c.channel_type WHEN 'telegram' THEN 'tg' ELSE c.channel_type END || ':' || c.platform_id AS chat,
  c.account, c.name AS chat_name, a.slug AS agent, w.session_mode, w.session_name,
  json(w.trigger_rules) AS trigger_rules, w.priority, w.fallthrough, w.enabled,
  strftime('%Y-%m-%d %H:%M:%f', w.created_at / 1000.0, 'unixepoch') AS created_at,
  strftime('%Y-%m-%d %H:%M:%f', w.updated_at / 1000.0, 'unixepoch') AS updated_at
FROM messaging_group_agents w
JOIN agent_groups a ON a.id = w.agent_group_id
JOIN messaging_groups c ON c.id = w.messaging_group_id;

CREATE VIEW message_log AS
SELECT m.id AS message_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.platform_id AS chat,
  m.account, m.channel_type, m.platform_id, m.thread_id, m.external_id,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.sender AS sender,
  m.sender_name, m.text, json(m.attachments) AS attachments,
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
  m.sender_name, m.text, d.wake, NULL AS status,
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

CREATE VIEW turn_log AS
SELECT t.id AS turn_id, t.session_id, a.slug AS agent,
  CASE m.channel_type WHEN 'telegram' THEN 'tg' ELSE m.channel_type END || ':' || m.platform_id AS chat,
  m.account, m.thread_id, t.message_id, t.attempt, t.status,
  strftime('%Y-%m-%d %H:%M:%f', t.claimed_at / 1000.0, 'unixepoch') AS claimed_at,
  strftime('%Y-%m-%d %H:%M:%f', t.finished_at / 1000.0, 'unixepoch') AS finished_at,
  t.finished_at - t.claimed_at AS duration_ms, t.exit_code, t.error, t.log
FROM turns t
JOIN sessions s ON s.id = t.session_id
JOIN agent_groups a ON a.id = s.agent_group_id
LEFT JOIN messages m ON m.id = t.message_id;
