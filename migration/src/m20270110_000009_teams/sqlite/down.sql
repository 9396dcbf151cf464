-- Without the column, these tokens would never expire.
DELETE FROM tokens WHERE expires_at IS NOT NULL;
DROP TABLE browser_sessions;
DROP TABLE token_uses;
DROP TRIGGER tokens_audit_insert;
DROP TRIGGER tokens_audit_update;
DROP TRIGGER tokens_audit_delete;
ALTER TABLE tokens DROP COLUMN expires_at;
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
DELETE FROM schema_comments
WHERE table_name IN ('browser_sessions', 'token_uses') OR (table_name = 'tokens' AND column_name = 'expires_at');
