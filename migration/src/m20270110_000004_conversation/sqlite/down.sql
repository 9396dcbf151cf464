UPDATE turns SET status = 'discarded' WHERE status = 'cancelled';
UPDATE deliveries SET wake = FALSE WHERE cancelled_turn_id IS NOT NULL;
-- The older code cannot decode the verdict `command`, or a trigger with `debounceMs`.
UPDATE messages SET decisions = replace(decisions, '"verdict":"command"', '"verdict":"not-triggered"')
WHERE decisions LIKE '%"verdict":"command"%';
UPDATE messaging_group_agents SET trigger_rules = json_remove(trigger_rules, '$.debounceMs')
WHERE json_type(trigger_rules, '$.debounceMs') IS NOT NULL;
UPDATE routing_rules SET trigger_rules = json_remove(trigger_rules, '$.debounceMs')
WHERE json_type(trigger_rules, '$.debounceMs') IS NOT NULL;

DROP TRIGGER settings_audit_insert;
CREATE TRIGGER settings_audit_insert AFTER INSERT ON settings BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'settings', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'singleton', json(CASE NEW.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', NEW.global_instructions || '', 'retention_days', NEW.retention_days, 'loop_guard_limit', NEW.loop_guard_limit, 'sender_wakes_per_minute', NEW.sender_wakes_per_minute, 'chat_wakes_per_minute', NEW.chat_wakes_per_minute, 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

DROP TRIGGER settings_audit_update;
CREATE TRIGGER settings_audit_update AFTER UPDATE OF id, singleton, global_instructions, retention_days, loop_guard_limit, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON settings BEGIN
  UPDATE settings SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'settings', NEW.id,
    json_object('id', OLD.id || '', 'singleton', json(CASE OLD.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', OLD.global_instructions || '', 'retention_days', OLD.retention_days, 'loop_guard_limit', OLD.loop_guard_limit, 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'singleton', json(CASE r.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', r.global_instructions || '', 'retention_days', r.retention_days, 'loop_guard_limit', r.loop_guard_limit, 'sender_wakes_per_minute', r.sender_wakes_per_minute, 'chat_wakes_per_minute', r.chat_wakes_per_minute, 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM settings r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

DROP TRIGGER settings_audit_delete;
CREATE TRIGGER settings_audit_delete AFTER DELETE ON settings BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'settings', OLD.id,
    json_object('id', OLD.id || '', 'singleton', json(CASE OLD.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', OLD.global_instructions || '', 'retention_days', OLD.retention_days, 'loop_guard_limit', OLD.loop_guard_limit, 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

DROP TRIGGER agent_groups_audit_insert;
CREATE TRIGGER agent_groups_audit_insert AFTER INSERT ON agent_groups BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_links refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM agent_links WHERE from_agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_links refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM agent_links WHERE to_agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_agents refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM messaging_group_agents WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: routing_rules refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM routing_rules WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_roles refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM person_roles WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: tokens refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM tokens WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: sessions refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM sessions WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: pairing_codes refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM pairing_codes WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_groups', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'slug', NEW.slug || '', 'name', NEW.name || '', 'description', NEW.description || '', 'instructions', NEW.instructions || '', 'model', NEW.model || '', 'tool_profile', NEW.tool_profile || '', 'tools_allow', NEW.tools_allow || '', 'tools_deny', NEW.tools_deny || '', 'classification_ceiling', NEW.classification_ceiling || '', 'is_main', json(CASE NEW.is_main WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'escalation_marker', NEW.escalation_marker || '', 'reset_idle_minutes', NEW.reset_idle_minutes, 'reset_daily_hour', NEW.reset_daily_hour, 'reset_time_zone', NEW.reset_time_zone || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

DROP TRIGGER agent_groups_audit_update;
CREATE TRIGGER agent_groups_audit_update AFTER UPDATE OF id, slug, name, description, instructions, model, tool_profile, tools_allow, tools_deny, classification_ceiling, is_main, escalation_marker, reset_idle_minutes, reset_daily_hour, reset_time_zone, created_at ON agent_groups BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_links refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM agent_links WHERE from_agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_links refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM agent_links WHERE to_agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_agents refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM messaging_group_agents WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: routing_rules refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM routing_rules WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_roles refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM person_roles WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: tokens refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM tokens WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: sessions refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM sessions WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: pairing_codes refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM pairing_codes WHERE agent_group_id NOT IN (SELECT id FROM agent_groups)) END;
  UPDATE agent_groups SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_groups', NEW.id,
    json_object('id', OLD.id || '', 'slug', OLD.slug || '', 'name', OLD.name || '', 'description', OLD.description || '', 'instructions', OLD.instructions || '', 'model', OLD.model || '', 'tool_profile', OLD.tool_profile || '', 'tools_allow', OLD.tools_allow || '', 'tools_deny', OLD.tools_deny || '', 'classification_ceiling', OLD.classification_ceiling || '', 'is_main', json(CASE OLD.is_main WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'escalation_marker', OLD.escalation_marker || '', 'reset_idle_minutes', OLD.reset_idle_minutes, 'reset_daily_hour', OLD.reset_daily_hour, 'reset_time_zone', OLD.reset_time_zone || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'slug', r.slug || '', 'name', r.name || '', 'description', r.description || '', 'instructions', r.instructions || '', 'model', r.model || '', 'tool_profile', r.tool_profile || '', 'tools_allow', r.tools_allow || '', 'tools_deny', r.tools_deny || '', 'classification_ceiling', r.classification_ceiling || '', 'is_main', json(CASE r.is_main WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'escalation_marker', r.escalation_marker || '', 'reset_idle_minutes', r.reset_idle_minutes, 'reset_daily_hour', r.reset_daily_hour, 'reset_time_zone', r.reset_time_zone || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM agent_groups r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

DROP TRIGGER agent_groups_audit_delete;
CREATE TRIGGER agent_groups_audit_delete AFTER DELETE ON agent_groups BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_groups', OLD.id,
    json_object('id', OLD.id || '', 'slug', OLD.slug || '', 'name', OLD.name || '', 'description', OLD.description || '', 'instructions', OLD.instructions || '', 'model', OLD.model || '', 'tool_profile', OLD.tool_profile || '', 'tools_allow', OLD.tools_allow || '', 'tools_deny', OLD.tools_deny || '', 'classification_ceiling', OLD.classification_ceiling || '', 'is_main', json(CASE OLD.is_main WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'escalation_marker', OLD.escalation_marker || '', 'reset_idle_minutes', OLD.reset_idle_minutes, 'reset_daily_hour', OLD.reset_daily_hour, 'reset_time_zone', OLD.reset_time_zone || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql,
  'status = ''retried'' OR status = ''discarded'' OR status = ''cancelled'')',
  'status = ''retried'' OR status = ''discarded'')')
WHERE type = 'table' AND name = 'turns';
PRAGMA writable_schema = RESET;

DROP INDEX outbox_approval_requests;
ALTER TABLE settings DROP COLUMN time_zone;
ALTER TABLE settings DROP COLUMN notices;
ALTER TABLE agent_groups DROP COLUMN time_zone;
ALTER TABLE deliveries DROP COLUMN debounce_ms;
ALTER TABLE deliveries DROP COLUMN cancelled_turn_id;
ALTER TABLE outbox DROP COLUMN notice_kind;

DELETE FROM schema_comments WHERE (table_name, column_name) IN (VALUES
  ('settings', 'time_zone'),
  ('settings', 'notices'),
  ('agent_groups', 'time_zone'),
  ('deliveries', 'debounce_ms'),
  ('deliveries', 'cancelled_turn_id'),
  ('outbox', 'notice_kind'));
INSERT OR REPLACE INTO schema_comments VALUES
  ('turns', 'status', 'leased, completed, failed, dead, retried or discarded.'),
  ('outbox', 'session_id', 'The session that wrote it. NULL for the reply of an operator.');
