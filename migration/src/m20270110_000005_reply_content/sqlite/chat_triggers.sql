-- These triggers name every column, so they are recreated with `streaming`.
DROP TRIGGER messaging_groups_guard_update;
DROP TRIGGER messaging_groups_audit_insert;
DROP TRIGGER messaging_groups_audit_update;
DROP TRIGGER messaging_groups_audit_delete;

CREATE TRIGGER messaging_groups_guard_update BEFORE UPDATE OF id, channel_type, account, platform_id, name, is_group, sender_policy, classification, listen_only, streaming, blocked, paused, paused_until, pause_reason, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON messaging_groups BEGIN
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
    json_object('id', NEW.id || '', 'channel_type', NEW.channel_type || '', 'account', NEW.account || '', 'platform_id', NEW.platform_id || '', 'name', NEW.name || '', 'is_group', json(CASE NEW.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', NEW.sender_policy || '', 'classification', NEW.classification || '', 'listen_only', json(CASE NEW.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'streaming', json(CASE NEW.streaming WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE NEW.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE NEW.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', NEW.paused_until, 'pause_reason', NEW.pause_reason || '', 'sender_wakes_per_minute', NEW.sender_wakes_per_minute, 'chat_wakes_per_minute', NEW.chat_wakes_per_minute, 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER messaging_groups_audit_update AFTER UPDATE OF id, channel_type, account, platform_id, name, is_group, sender_policy, classification, listen_only, streaming, blocked, paused, paused_until, pause_reason, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON messaging_groups BEGIN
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
    json_object('id', OLD.id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'platform_id', OLD.platform_id || '', 'name', OLD.name || '', 'is_group', json(CASE OLD.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', OLD.sender_policy || '', 'classification', OLD.classification || '', 'listen_only', json(CASE OLD.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'streaming', json(CASE OLD.streaming WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE OLD.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE OLD.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', OLD.paused_until, 'pause_reason', OLD.pause_reason || '', 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'channel_type', r.channel_type || '', 'account', r.account || '', 'platform_id', r.platform_id || '', 'name', r.name || '', 'is_group', json(CASE r.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', r.sender_policy || '', 'classification', r.classification || '', 'listen_only', json(CASE r.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'streaming', json(CASE r.streaming WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE r.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE r.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', r.paused_until, 'pause_reason', r.pause_reason || '', 'sender_wakes_per_minute', r.sender_wakes_per_minute, 'chat_wakes_per_minute', r.chat_wakes_per_minute, 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM messaging_groups r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER messaging_groups_audit_delete AFTER DELETE ON messaging_groups BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_groups', OLD.id,
    json_object('id', OLD.id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'platform_id', OLD.platform_id || '', 'name', OLD.name || '', 'is_group', json(CASE OLD.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'sender_policy', OLD.sender_policy || '', 'classification', OLD.classification || '', 'listen_only', json(CASE OLD.listen_only WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'streaming', json(CASE OLD.streaming WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'blocked', json(CASE OLD.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused', json(CASE OLD.paused WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'paused_until', OLD.paused_until, 'pause_reason', OLD.pause_reason || '', 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;
