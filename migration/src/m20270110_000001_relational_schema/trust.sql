-- Format 1 trusted a sender who was only approved. This finds the sessions that have such a sender.

-- A NULL agent or chat matches any. A rule counts only for the messages that it routed.
CREATE TEMPORARY TABLE trusted_senders AS
WITH listed AS (
  SELECT agent_group_id, messaging_group_id, rule_id, sender,
    CASE prefix WHEN 'tg' THEN 'telegram' WHEN 'wa' THEN 'whatsapp' ELSE prefix END AS channel_type
  FROM listed_senders)
SELECT channel_type, sender, agent_group_id, messaging_group_id, rule_id FROM listed
UNION
SELECT linked.channel_type, linked.platform_id, l.agent_group_id, l.messaging_group_id, l.rule_id
FROM listed l
JOIN identities i ON i.channel_type = l.channel_type AND i.platform_id = l.sender
JOIN identities linked ON linked.person_id = i.person_id
UNION
SELECT i.channel_type, i.platform_id, r.agent_group_id, NULL, NULL
FROM identities i JOIN person_roles r ON r.person_id = i.person_id;
CREATE INDEX trusted_senders_by_address ON trusted_senders (channel_type, sender);

CREATE TEMPORARY TABLE untrusted_sessions AS
WITH RECURSIVE
-- One session's text reaches another through a question, an answer or a schedule.
flows (source_id, target_id) AS (
  SELECT DISTINCT coalesce(m.from_session_id, t.session_id), d.session_id
  FROM messages m JOIN deliveries d ON d.message_id = m.id LEFT JOIN turns t ON t.id = m.from_turn_id
  WHERE m.from_turn_id IS NOT NULL),
untrusted (id) AS (
  SELECT s.id FROM sessions s
  WHERE NOT s.has_untrusted_sender AND (
    EXISTS (
      SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message_id
      WHERE d.session_id = s.id AND m.kind = 'chat' AND NOT EXISTS (
        SELECT 1 FROM trusted_senders t
        WHERE t.channel_type = m.channel_type AND t.sender = m.sender
          AND (t.agent_group_id IS NULL OR t.agent_group_id = s.agent_group_id)
          AND (t.rule_id IS NULL OR m.decisions LIKE '%' || t.rule_id || '%')
          AND (t.messaging_group_id IS NULL OR t.messaging_group_id = m.messaging_group_id)))
    -- Retention has deleted some of its messages, and an approved sender may have written them.
    OR (s.messaging_group_id IN (SELECT id FROM approved_chats)
        OR s.messaging_group_id IS NULL AND EXISTS (SELECT 1 FROM approved_chats))
      AND s.last_seq > (SELECT count(*) FROM deliveries WHERE session_id = s.id))
  UNION
  SELECT f.target_id FROM flows f JOIN untrusted u ON u.id = f.source_id)
SELECT id FROM untrusted;

UPDATE sessions SET has_untrusted_sender = TRUE WHERE id IN (SELECT id FROM untrusted_sessions);
UPDATE schedules SET has_untrusted_sender = TRUE
WHERE coalesce((SELECT session_id FROM turns WHERE id = schedules.from_turn_id), session_id)
  IN (SELECT id FROM untrusted_sessions);

DROP TABLE untrusted_sessions;
DROP TABLE trusted_senders;
DROP TABLE listed_senders;
DROP TABLE approved_chats;
