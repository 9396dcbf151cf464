DROP VIEW message_log;
DROP VIEW conversation_log;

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

DROP TRIGGER messaging_groups_guard_update;
DROP TRIGGER messaging_groups_audit_insert;
DROP TRIGGER messaging_groups_audit_update;
DROP TRIGGER messaging_groups_audit_delete;

-- The earlier format cannot send a file, and sends its label as text.
UPDATE outbox SET text = text || ' (not sent)' WHERE file_id IS NOT NULL AND status <> 'sent';

DROP TABLE outbox_parts;
DROP TABLE files;
DROP TABLE drafts;
DROP TRIGGER messages_search_quotations;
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
DELETE FROM schema_comments WHERE table_name IN ('outbox_parts', 'files', 'drafts')
  OR (table_name, column_name) IN (VALUES
    ('messaging_groups', 'streaming'),
    ('messages', 'subthread_id'),
    ('messages', 'quotations'),
    ('inbound_messages', 'subthread_id'),
    ('inbound_messages', 'quotations'),
    ('turns', 'has_draft'),
    ('outbox', 'subthread_id'),
    ('outbox', 'file_id'),
    ('outbox', 'has_draft'));

CREATE TRIGGER messaging_groups_guard_update BEFORE UPDATE OF id, channel_type, account, platform_id, name, is_group, sender_policy, classification, listen_only, blocked, paused, paused_until, pause_reason, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON messaging_groups BEGIN
  SELECT RAISE(ABORT, 'messaging_groups.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM messaging_groups WHERE channel_type = NEW.channel_type AND account = NEW.account AND platform_id = NEW.platform_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER messaging_groups_audit_insert AFTER INSERT ON messaging_groups BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: chat_aliases refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM chat_aliases WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: chat_senders refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM chat_senders WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_agents refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM messaging_group_agents WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: sessions refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM sessions WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: approvals refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM approvals WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: schedules refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM schedules WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_groups', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'channel_type', NEW.channel_type || '', 'account', NEW.account || '', 'platform_id', NEW.platform_id || '', 'name', NEW.name || '', 'is_group', json(CASE NEW.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', NEW.sender_policy || '', 'classification', NEW.classification || '', 'listen_only', json(CASE NEW.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE NEW.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE NEW.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', NEW.paused_until, 'pause_reason', NEW.pause_reason || '', 'sender_wakes_per_minute', NEW.sender_wakes_per_minute, 'chat_wakes_per_minute', NEW.chat_wakes_per_minute, 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER messaging_groups_audit_update AFTER UPDATE OF id, channel_type, account, platform_id, name, is_group, sender_policy, classification, listen_only, blocked, paused, paused_until, pause_reason, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON messaging_groups BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: chat_aliases refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM chat_aliases WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: chat_senders refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM chat_senders WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_agents refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM messaging_group_agents WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: sessions refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM sessions WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: approvals refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM approvals WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: schedules refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM schedules WHERE messaging_group_id NOT IN (SELECT id FROM messaging_groups)) END;
  UPDATE messaging_groups SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_groups', NEW.id,
    json_object('id', OLD.id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'platform_id', OLD.platform_id || '', 'name', OLD.name || '', 'is_group', json(CASE OLD.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', OLD.sender_policy || '', 'classification', OLD.classification || '', 'listen_only', json(CASE OLD.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE OLD.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE OLD.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', OLD.paused_until, 'pause_reason', OLD.pause_reason || '', 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'channel_type', r.channel_type || '', 'account', r.account || '', 'platform_id', r.platform_id || '', 'name', r.name || '', 'is_group', json(CASE r.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', r.sender_policy || '', 'classification', r.classification || '', 'listen_only', json(CASE r.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE r.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE r.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', r.paused_until, 'pause_reason', r.pause_reason || '', 'sender_wakes_per_minute', r.sender_wakes_per_minute, 'chat_wakes_per_minute', r.chat_wakes_per_minute, 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM messaging_groups r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER messaging_groups_audit_delete AFTER DELETE ON messaging_groups BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_groups', OLD.id,
    json_object('id', OLD.id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'platform_id', OLD.platform_id || '', 'name', OLD.name || '', 'is_group', json(CASE OLD.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', OLD.sender_policy || '', 'classification', OLD.classification || '', 'listen_only', json(CASE OLD.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE OLD.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE OLD.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', OLD.paused_until, 'pause_reason', OLD.pause_reason || '', 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;
