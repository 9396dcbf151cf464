CREATE TRIGGER settings_guard_insert BEFORE INSERT ON settings BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM settings WHERE singleton = NEW.singleton) OR EXISTS (SELECT 1 FROM settings WHERE id = NEW.id);
END;

CREATE TRIGGER settings_guard_update BEFORE UPDATE OF id, singleton, global_instructions, retention_days, loop_guard_limit, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON settings BEGIN
  SELECT RAISE(ABORT, 'settings.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM settings WHERE singleton = NEW.singleton AND id <> OLD.id) OR EXISTS (SELECT 1 FROM settings WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER settings_audit_insert AFTER INSERT ON settings BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'settings', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'singleton', json(CASE NEW.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', NEW.global_instructions || '', 'retention_days', NEW.retention_days, 'loop_guard_limit', NEW.loop_guard_limit, 'sender_wakes_per_minute', NEW.sender_wakes_per_minute, 'chat_wakes_per_minute', NEW.chat_wakes_per_minute, 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER settings_audit_update AFTER UPDATE OF id, singleton, global_instructions, retention_days, loop_guard_limit, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON settings BEGIN
  UPDATE settings SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'settings', NEW.id,
    json_object('id', OLD.id || '', 'singleton', json(CASE OLD.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', OLD.global_instructions || '', 'retention_days', OLD.retention_days, 'loop_guard_limit', OLD.loop_guard_limit, 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'singleton', json(CASE r.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', r.global_instructions || '', 'retention_days', r.retention_days, 'loop_guard_limit', r.loop_guard_limit, 'sender_wakes_per_minute', r.sender_wakes_per_minute, 'chat_wakes_per_minute', r.chat_wakes_per_minute, 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM settings r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER settings_audit_delete AFTER DELETE ON settings BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'settings', OLD.id,
    json_object('id', OLD.id || '', 'singleton', json(CASE OLD.singleton WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'global_instructions', OLD.global_instructions || '', 'retention_days', OLD.retention_days, 'loop_guard_limit', OLD.loop_guard_limit, 'sender_wakes_per_minute', OLD.sender_wakes_per_minute, 'chat_wakes_per_minute', OLD.chat_wakes_per_minute, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER agent_groups_guard_insert BEFORE INSERT ON agent_groups BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM agent_groups WHERE slug = NEW.slug) OR EXISTS (SELECT 1 FROM agent_groups WHERE is_main = NEW.is_main AND is_main) OR EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.id);
END;

CREATE TRIGGER agent_groups_guard_update BEFORE UPDATE OF id, slug, name, description, instructions, model, tool_profile, tools_allow, tools_deny, classification_ceiling, is_main, escalation_marker, reset_idle_minutes, reset_daily_hour, reset_time_zone, created_at ON agent_groups BEGIN
  SELECT RAISE(ABORT, 'agent_groups.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM agent_groups WHERE slug = NEW.slug AND id <> OLD.id) OR EXISTS (SELECT 1 FROM agent_groups WHERE is_main = NEW.is_main AND is_main AND id <> OLD.id) OR EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER agent_groups_guard_delete BEFORE DELETE ON agent_groups BEGIN
  DELETE FROM agent_links WHERE from_agent_group_id = OLD.id;
  DELETE FROM agent_links WHERE to_agent_group_id = OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_agents still refers to this row') WHERE EXISTS (SELECT 1 FROM messaging_group_agents WHERE agent_group_id = OLD.id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: routing_rules still refers to this row') WHERE EXISTS (SELECT 1 FROM routing_rules WHERE agent_group_id = OLD.id);
  DELETE FROM person_roles WHERE agent_group_id = OLD.id;
  DELETE FROM tokens WHERE agent_group_id = OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: sessions still refers to this row') WHERE EXISTS (SELECT 1 FROM sessions WHERE agent_group_id = OLD.id);
  DELETE FROM pairing_codes WHERE agent_group_id = OLD.id;
END;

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

CREATE TRIGGER agent_groups_audit_delete AFTER DELETE ON agent_groups BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_groups', OLD.id,
    json_object('id', OLD.id || '', 'slug', OLD.slug || '', 'name', OLD.name || '', 'description', OLD.description || '', 'instructions', OLD.instructions || '', 'model', OLD.model || '', 'tool_profile', OLD.tool_profile || '', 'tools_allow', OLD.tools_allow || '', 'tools_deny', OLD.tools_deny || '', 'classification_ceiling', OLD.classification_ceiling || '', 'is_main', json(CASE OLD.is_main WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'escalation_marker', OLD.escalation_marker || '', 'reset_idle_minutes', OLD.reset_idle_minutes, 'reset_daily_hour', OLD.reset_daily_hour, 'reset_time_zone', OLD.reset_time_zone || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER agent_links_guard_insert BEFORE INSERT ON agent_links BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: from_agent_group_id is not in agent_groups') WHERE NEW.from_agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.from_agent_group_id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: to_agent_group_id is not in agent_groups') WHERE NEW.to_agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.to_agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM agent_links WHERE from_agent_group_id = NEW.from_agent_group_id AND to_agent_group_id = NEW.to_agent_group_id) OR EXISTS (SELECT 1 FROM agent_links WHERE id = NEW.id);
END;

CREATE TRIGGER agent_links_guard_update BEFORE UPDATE OF id, from_agent_group_id, to_agent_group_id, created_at ON agent_links BEGIN
  SELECT RAISE(ABORT, 'agent_links.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: from_agent_group_id is not in agent_groups') WHERE NEW.from_agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.from_agent_group_id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: to_agent_group_id is not in agent_groups') WHERE NEW.to_agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.to_agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM agent_links WHERE from_agent_group_id = NEW.from_agent_group_id AND to_agent_group_id = NEW.to_agent_group_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM agent_links WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER agent_links_audit_insert AFTER INSERT ON agent_links BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_links', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'from_agent_group_id', NEW.from_agent_group_id || '', 'to_agent_group_id', NEW.to_agent_group_id || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER agent_links_audit_update AFTER UPDATE OF id, from_agent_group_id, to_agent_group_id, created_at ON agent_links BEGIN
  UPDATE agent_links SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_links', NEW.id,
    json_object('id', OLD.id || '', 'from_agent_group_id', OLD.from_agent_group_id || '', 'to_agent_group_id', OLD.to_agent_group_id || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'from_agent_group_id', r.from_agent_group_id || '', 'to_agent_group_id', r.to_agent_group_id || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM agent_links r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER agent_links_audit_delete AFTER DELETE ON agent_links BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'agent_links', OLD.id,
    json_object('id', OLD.id || '', 'from_agent_group_id', OLD.from_agent_group_id || '', 'to_agent_group_id', OLD.to_agent_group_id || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER channel_accounts_guard_insert BEFORE INSERT ON channel_accounts BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM channel_accounts WHERE channel_type = NEW.channel_type AND account = NEW.account) OR EXISTS (SELECT 1 FROM channel_accounts WHERE id = NEW.id);
END;

CREATE TRIGGER channel_accounts_guard_update BEFORE UPDATE OF id, channel_type, account, name, classification, created_at ON channel_accounts BEGIN
  SELECT RAISE(ABORT, 'channel_accounts.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM channel_accounts WHERE channel_type = NEW.channel_type AND account = NEW.account AND id <> OLD.id) OR EXISTS (SELECT 1 FROM channel_accounts WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER channel_accounts_audit_insert AFTER INSERT ON channel_accounts BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'channel_accounts', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'channel_type', NEW.channel_type || '', 'account', NEW.account || '', 'name', NEW.name || '', 'classification', NEW.classification || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER channel_accounts_audit_update AFTER UPDATE OF id, channel_type, account, name, classification, created_at ON channel_accounts BEGIN
  UPDATE channel_accounts SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'channel_accounts', NEW.id,
    json_object('id', OLD.id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'name', OLD.name || '', 'classification', OLD.classification || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'channel_type', r.channel_type || '', 'account', r.account || '', 'name', r.name || '', 'classification', r.classification || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM channel_accounts r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER channel_accounts_audit_delete AFTER DELETE ON channel_accounts BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'channel_accounts', OLD.id,
    json_object('id', OLD.id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'name', OLD.name || '', 'classification', OLD.classification || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER messaging_groups_guard_insert BEFORE INSERT ON messaging_groups BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM messaging_groups WHERE channel_type = NEW.channel_type AND account = NEW.account AND platform_id = NEW.platform_id) OR EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.id);
END;

CREATE TRIGGER messaging_groups_guard_update BEFORE UPDATE OF id, channel_type, account, platform_id, name, is_group, sender_policy, classification, listen_only, blocked, paused, paused_until, pause_reason, sender_wakes_per_minute, chat_wakes_per_minute, created_at ON messaging_groups BEGIN
  SELECT RAISE(ABORT, 'messaging_groups.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM messaging_groups WHERE channel_type = NEW.channel_type AND account = NEW.account AND platform_id = NEW.platform_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER messaging_groups_guard_delete BEFORE DELETE ON messaging_groups BEGIN
  DELETE FROM chat_aliases WHERE messaging_group_id = OLD.id;
  DELETE FROM chat_senders WHERE messaging_group_id = OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_agents still refers to this row') WHERE EXISTS (SELECT 1 FROM messaging_group_agents WHERE messaging_group_id = OLD.id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: sessions still refers to this row') WHERE EXISTS (SELECT 1 FROM sessions WHERE messaging_group_id = OLD.id);
  DELETE FROM approvals WHERE messaging_group_id = OLD.id;
  DELETE FROM schedules WHERE messaging_group_id = OLD.id;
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

CREATE TRIGGER chat_aliases_guard_insert BEFORE INSERT ON chat_aliases BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_id is not in messaging_groups') WHERE NEW.messaging_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.messaging_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM chat_aliases WHERE channel_type = NEW.channel_type AND account = NEW.account AND platform_id = NEW.platform_id) OR EXISTS (SELECT 1 FROM chat_aliases WHERE id = NEW.id);
END;

CREATE TRIGGER chat_aliases_guard_update BEFORE UPDATE OF id, messaging_group_id, channel_type, account, platform_id, created_at ON chat_aliases BEGIN
  SELECT RAISE(ABORT, 'chat_aliases.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_id is not in messaging_groups') WHERE NEW.messaging_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.messaging_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM chat_aliases WHERE channel_type = NEW.channel_type AND account = NEW.account AND platform_id = NEW.platform_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM chat_aliases WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER chat_aliases_audit_insert AFTER INSERT ON chat_aliases BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'chat_aliases', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'messaging_group_id', NEW.messaging_group_id || '', 'channel_type', NEW.channel_type || '', 'account', NEW.account || '', 'platform_id', NEW.platform_id || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER chat_aliases_audit_update AFTER UPDATE OF id, messaging_group_id, channel_type, account, platform_id, created_at ON chat_aliases BEGIN
  UPDATE chat_aliases SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'chat_aliases', NEW.id,
    json_object('id', OLD.id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'platform_id', OLD.platform_id || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'messaging_group_id', r.messaging_group_id || '', 'channel_type', r.channel_type || '', 'account', r.account || '', 'platform_id', r.platform_id || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM chat_aliases r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER chat_aliases_audit_delete AFTER DELETE ON chat_aliases BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'chat_aliases', OLD.id,
    json_object('id', OLD.id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'platform_id', OLD.platform_id || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER chat_senders_guard_insert BEFORE INSERT ON chat_senders BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_id is not in messaging_groups') WHERE NEW.messaging_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.messaging_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM chat_senders WHERE messaging_group_id = NEW.messaging_group_id AND channel_type = NEW.channel_type AND platform_id = NEW.platform_id) OR EXISTS (SELECT 1 FROM chat_senders WHERE id = NEW.id);
END;

CREATE TRIGGER chat_senders_guard_update BEFORE UPDATE OF id, messaging_group_id, channel_type, platform_id, standing, created_at ON chat_senders BEGIN
  SELECT RAISE(ABORT, 'chat_senders.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_id is not in messaging_groups') WHERE NEW.messaging_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.messaging_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM chat_senders WHERE messaging_group_id = NEW.messaging_group_id AND channel_type = NEW.channel_type AND platform_id = NEW.platform_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM chat_senders WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER chat_senders_audit_insert AFTER INSERT ON chat_senders BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'chat_senders', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'messaging_group_id', NEW.messaging_group_id || '', 'channel_type', NEW.channel_type || '', 'platform_id', NEW.platform_id || '', 'standing', NEW.standing || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER chat_senders_audit_update AFTER UPDATE OF id, messaging_group_id, channel_type, platform_id, standing, created_at ON chat_senders BEGIN
  UPDATE chat_senders SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'chat_senders', NEW.id,
    json_object('id', OLD.id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'channel_type', OLD.channel_type || '', 'platform_id', OLD.platform_id || '', 'standing', OLD.standing || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'messaging_group_id', r.messaging_group_id || '', 'channel_type', r.channel_type || '', 'platform_id', r.platform_id || '', 'standing', r.standing || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM chat_senders r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER chat_senders_audit_delete AFTER DELETE ON chat_senders BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'chat_senders', OLD.id,
    json_object('id', OLD.id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'channel_type', OLD.channel_type || '', 'platform_id', OLD.platform_id || '', 'standing', OLD.standing || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER messaging_group_agents_guard_insert BEFORE INSERT ON messaging_group_agents BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_id is not in messaging_groups') WHERE NEW.messaging_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.messaging_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM messaging_group_agents WHERE messaging_group_id = NEW.messaging_group_id AND agent_group_id = NEW.agent_group_id) OR EXISTS (SELECT 1 FROM messaging_group_agents WHERE id = NEW.id);
END;

CREATE TRIGGER messaging_group_agents_guard_update BEFORE UPDATE OF id, agent_group_id, messaging_group_id, session_mode, session_name, trigger_rules, priority, fallthrough, enabled, created_at ON messaging_group_agents BEGIN
  SELECT RAISE(ABORT, 'messaging_group_agents.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: messaging_group_id is not in messaging_groups') WHERE NEW.messaging_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messaging_groups WHERE id = NEW.messaging_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM messaging_group_agents WHERE messaging_group_id = NEW.messaging_group_id AND agent_group_id = NEW.agent_group_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM messaging_group_agents WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER messaging_group_agents_audit_insert AFTER INSERT ON messaging_group_agents BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_group_agents', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'agent_group_id', NEW.agent_group_id || '', 'messaging_group_id', NEW.messaging_group_id || '', 'session_mode', NEW.session_mode || '', 'session_name', NEW.session_name || '', 'trigger_rules', NEW.trigger_rules || '', 'priority', NEW.priority, 'fallthrough', json(CASE NEW.fallthrough WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'enabled', json(CASE NEW.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER messaging_group_agents_audit_update AFTER UPDATE OF id, agent_group_id, messaging_group_id, session_mode, session_name, trigger_rules, priority, fallthrough, enabled, created_at ON messaging_group_agents BEGIN
  UPDATE messaging_group_agents SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_group_agents', NEW.id,
    json_object('id', OLD.id || '', 'agent_group_id', OLD.agent_group_id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'session_mode', OLD.session_mode || '', 'session_name', OLD.session_name || '', 'trigger_rules', OLD.trigger_rules || '', 'priority', OLD.priority, 'fallthrough', json(CASE OLD.fallthrough WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'enabled', json(CASE OLD.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'agent_group_id', r.agent_group_id || '', 'messaging_group_id', r.messaging_group_id || '', 'session_mode', r.session_mode || '', 'session_name', r.session_name || '', 'trigger_rules', r.trigger_rules || '', 'priority', r.priority, 'fallthrough', json(CASE r.fallthrough WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'enabled', json(CASE r.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM messaging_group_agents r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER messaging_group_agents_audit_delete AFTER DELETE ON messaging_group_agents BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'messaging_group_agents', OLD.id,
    json_object('id', OLD.id || '', 'agent_group_id', OLD.agent_group_id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'session_mode', OLD.session_mode || '', 'session_name', OLD.session_name || '', 'trigger_rules', OLD.trigger_rules || '', 'priority', OLD.priority, 'fallthrough', json(CASE OLD.fallthrough WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'enabled', json(CASE OLD.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER routing_rules_guard_insert BEFORE INSERT ON routing_rules BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM routing_rules WHERE id = NEW.id);
END;

CREATE TRIGGER routing_rules_guard_update BEFORE UPDATE OF id, agent_group_id, channel_type, account, space, sender_role, sender, is_group, priority, session_mode, session_name, trigger_rules, sender_policy, enabled, created_at ON routing_rules BEGIN
  SELECT RAISE(ABORT, 'routing_rules.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM routing_rules WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER routing_rules_audit_insert AFTER INSERT ON routing_rules BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'routing_rules', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'agent_group_id', NEW.agent_group_id || '', 'channel_type', NEW.channel_type || '', 'account', NEW.account || '', 'space', NEW.space || '', 'sender_role', NEW.sender_role || '', 'sender', NEW.sender || '', 'is_group', json(CASE NEW.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'priority', NEW.priority, 'session_mode', NEW.session_mode || '', 'session_name', NEW.session_name || '', 'trigger_rules', NEW.trigger_rules || '', 'sender_policy', NEW.sender_policy || '', 'enabled', json(CASE NEW.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER routing_rules_audit_update AFTER UPDATE OF id, agent_group_id, channel_type, account, space, sender_role, sender, is_group, priority, session_mode, session_name, trigger_rules, sender_policy, enabled, created_at ON routing_rules BEGIN
  UPDATE routing_rules SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'routing_rules', NEW.id,
    json_object('id', OLD.id || '', 'agent_group_id', OLD.agent_group_id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'space', OLD.space || '', 'sender_role', OLD.sender_role || '', 'sender', OLD.sender || '', 'is_group', json(CASE OLD.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'priority', OLD.priority, 'session_mode', OLD.session_mode || '', 'session_name', OLD.session_name || '', 'trigger_rules', OLD.trigger_rules || '', 'sender_policy', OLD.sender_policy || '', 'enabled', json(CASE OLD.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'agent_group_id', r.agent_group_id || '', 'channel_type', r.channel_type || '', 'account', r.account || '', 'space', r.space || '', 'sender_role', r.sender_role || '', 'sender', r.sender || '', 'is_group', json(CASE r.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'priority', r.priority, 'session_mode', r.session_mode || '', 'session_name', r.session_name || '', 'trigger_rules', r.trigger_rules || '', 'sender_policy', r.sender_policy || '', 'enabled', json(CASE r.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM routing_rules r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER routing_rules_audit_delete AFTER DELETE ON routing_rules BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'routing_rules', OLD.id,
    json_object('id', OLD.id || '', 'agent_group_id', OLD.agent_group_id || '', 'channel_type', OLD.channel_type || '', 'account', OLD.account || '', 'space', OLD.space || '', 'sender_role', OLD.sender_role || '', 'sender', OLD.sender || '', 'is_group', json(CASE OLD.is_group WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'priority', OLD.priority, 'session_mode', OLD.session_mode || '', 'session_name', OLD.session_name || '', 'trigger_rules', OLD.trigger_rules || '', 'sender_policy', OLD.sender_policy || '', 'enabled', json(CASE OLD.enabled WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER people_guard_insert BEFORE INSERT ON people BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM people WHERE id = NEW.id);
END;

CREATE TRIGGER people_guard_update BEFORE UPDATE OF id, name, blocked, created_at ON people BEGIN
  SELECT RAISE(ABORT, 'people.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM people WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER people_guard_delete BEFORE DELETE ON people BEGIN
  DELETE FROM identities WHERE person_id = OLD.id;
  DELETE FROM person_roles WHERE person_id = OLD.id;
END;

CREATE TRIGGER people_audit_insert AFTER INSERT ON people BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: identities refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM identities WHERE person_id NOT IN (SELECT id FROM people)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_roles refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM person_roles WHERE person_id NOT IN (SELECT id FROM people)) END;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'people', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'name', NEW.name || '', 'blocked', json(CASE NEW.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER people_audit_update AFTER UPDATE OF id, name, blocked, created_at ON people BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: identities refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM identities WHERE person_id NOT IN (SELECT id FROM people)) END;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_roles refers to the replaced row') WHERE CASE WHEN (SELECT revision FROM topology_revision) > coalesce((SELECT max(revision) FROM audit_log), 0)
    THEN EXISTS (SELECT 1 FROM person_roles WHERE person_id NOT IN (SELECT id FROM people)) END;
  UPDATE people SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'people', NEW.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'blocked', json(CASE OLD.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'name', r.name || '', 'blocked', json(CASE r.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM people r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER people_audit_delete AFTER DELETE ON people BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'people', OLD.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'blocked', json(CASE OLD.blocked WHEN 1 THEN 'true' WHEN 0 THEN 'false' END), 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER identities_guard_insert BEFORE INSERT ON identities BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_id is not in people') WHERE NEW.person_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM people WHERE id = NEW.person_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM identities WHERE channel_type = NEW.channel_type AND platform_id = NEW.platform_id) OR EXISTS (SELECT 1 FROM identities WHERE id = NEW.id);
END;

CREATE TRIGGER identities_guard_update BEFORE UPDATE OF id, person_id, channel_type, platform_id, created_at ON identities BEGIN
  SELECT RAISE(ABORT, 'identities.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_id is not in people') WHERE NEW.person_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM people WHERE id = NEW.person_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM identities WHERE channel_type = NEW.channel_type AND platform_id = NEW.platform_id AND id <> OLD.id) OR EXISTS (SELECT 1 FROM identities WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER identities_audit_insert AFTER INSERT ON identities BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'identities', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'person_id', NEW.person_id || '', 'channel_type', NEW.channel_type || '', 'platform_id', NEW.platform_id || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER identities_audit_update AFTER UPDATE OF id, person_id, channel_type, platform_id, created_at ON identities BEGIN
  UPDATE identities SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'identities', NEW.id,
    json_object('id', OLD.id || '', 'person_id', OLD.person_id || '', 'channel_type', OLD.channel_type || '', 'platform_id', OLD.platform_id || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'person_id', r.person_id || '', 'channel_type', r.channel_type || '', 'platform_id', r.platform_id || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM identities r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER identities_audit_delete AFTER DELETE ON identities BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'identities', OLD.id,
    json_object('id', OLD.id || '', 'person_id', OLD.person_id || '', 'channel_type', OLD.channel_type || '', 'platform_id', OLD.platform_id || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER person_roles_guard_insert BEFORE INSERT ON person_roles BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_id is not in people') WHERE NEW.person_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM people WHERE id = NEW.person_id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM person_roles WHERE person_id = NEW.person_id AND agent_group_id = NEW.agent_group_id AND role = NEW.role) OR EXISTS (SELECT 1 FROM person_roles WHERE person_id = NEW.person_id AND role = NEW.role AND agent_group_id IS NULL) OR EXISTS (SELECT 1 FROM person_roles WHERE id = NEW.id);
END;

CREATE TRIGGER person_roles_guard_update BEFORE UPDATE OF id, person_id, agent_group_id, role, created_at ON person_roles BEGIN
  SELECT RAISE(ABORT, 'person_roles.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: person_id is not in people') WHERE NEW.person_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM people WHERE id = NEW.person_id);
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM person_roles WHERE person_id = NEW.person_id AND agent_group_id = NEW.agent_group_id AND role = NEW.role AND id <> OLD.id) OR EXISTS (SELECT 1 FROM person_roles WHERE person_id = NEW.person_id AND role = NEW.role AND agent_group_id IS NULL AND id <> OLD.id) OR EXISTS (SELECT 1 FROM person_roles WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER person_roles_audit_insert AFTER INSERT ON person_roles BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'person_roles', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'person_id', NEW.person_id || '', 'agent_group_id', NEW.agent_group_id || '', 'role', NEW.role || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER person_roles_audit_update AFTER UPDATE OF id, person_id, agent_group_id, role, created_at ON person_roles BEGIN
  UPDATE person_roles SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'person_roles', NEW.id,
    json_object('id', OLD.id || '', 'person_id', OLD.person_id || '', 'agent_group_id', OLD.agent_group_id || '', 'role', OLD.role || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'person_id', r.person_id || '', 'agent_group_id', r.agent_group_id || '', 'role', r.role || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM person_roles r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER person_roles_audit_delete AFTER DELETE ON person_roles BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'person_roles', OLD.id,
    json_object('id', OLD.id || '', 'person_id', OLD.person_id || '', 'agent_group_id', OLD.agent_group_id || '', 'role', OLD.role || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER tokens_guard_insert BEFORE INSERT ON tokens BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM tokens WHERE secret_hash = NEW.secret_hash) OR EXISTS (SELECT 1 FROM tokens WHERE id = NEW.id);
END;

CREATE TRIGGER tokens_guard_update BEFORE UPDATE OF id, name, role, agent_group_id, channel_type, secret_hash, created_at ON tokens BEGIN
  SELECT RAISE(ABORT, 'tokens.id cannot change') WHERE NEW.id <> OLD.id;
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: agent_group_id is not in agent_groups') WHERE NEW.agent_group_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM agent_groups WHERE id = NEW.agent_group_id);
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM tokens WHERE secret_hash = NEW.secret_hash AND id <> OLD.id) OR EXISTS (SELECT 1 FROM tokens WHERE id = NEW.id AND id <> OLD.id);
END;

CREATE TRIGGER tokens_audit_insert AFTER INSERT ON tokens BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'tokens', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'name', NEW.name || '', 'role', NEW.role || '', 'agent_group_id', NEW.agent_group_id || '', 'channel_type', NEW.channel_type || '', 'secret_hash', NEW.secret_hash || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER tokens_audit_update AFTER UPDATE OF id, name, role, agent_group_id, channel_type, secret_hash, created_at ON tokens BEGIN
  UPDATE tokens SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'tokens', NEW.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'role', OLD.role || '', 'agent_group_id', OLD.agent_group_id || '', 'channel_type', OLD.channel_type || '', 'secret_hash', OLD.secret_hash || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'name', r.name || '', 'role', r.role || '', 'agent_group_id', r.agent_group_id || '', 'channel_type', r.channel_type || '', 'secret_hash', r.secret_hash || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM tokens r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER tokens_audit_delete AFTER DELETE ON tokens BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'tokens', OLD.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'role', OLD.role || '', 'agent_group_id', OLD.agent_group_id || '', 'channel_type', OLD.channel_type || '', 'secret_hash', OLD.secret_hash || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER deliveries_insert AFTER INSERT ON deliveries BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: a delivery needs a message, and a session that spans its era')
    WHERE (SELECT id FROM messages WHERE id = NEW.message_id) IS NULL
      OR (SELECT NEW.era BETWEEN (id / 16384) AND last_era FROM sessions WHERE id = NEW.session_id) IS NOT TRUE;
END;

CREATE TRIGGER deliveries_update AFTER UPDATE ON deliveries BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: a delivery needs a message, and a session that spans its era')
    WHERE (SELECT id FROM messages WHERE id = NEW.message_id) IS NULL
      OR (SELECT NEW.era BETWEEN (id / 16384) AND last_era FROM sessions WHERE id = NEW.session_id) IS NOT TRUE;
END;

CREATE TRIGGER messages_delete AFTER DELETE ON messages BEGIN
  DELETE FROM deliveries WHERE message_id = OLD.id;
END;

CREATE TRIGGER sessions_delete AFTER DELETE ON sessions BEGIN
  DELETE FROM deliveries WHERE session_id = OLD.id AND era IN (WITH RECURSIVE eras (n) AS (SELECT (OLD.id / 16384) UNION ALL SELECT n + 1 FROM eras WHERE n < OLD.last_era) SELECT n FROM eras);
END;
