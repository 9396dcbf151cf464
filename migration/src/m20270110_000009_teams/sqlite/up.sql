ALTER TABLE tokens ADD COLUMN expires_at INTEGER;

CREATE TABLE token_uses (
  token_id TEXT NOT NULL PRIMARY KEY,
  last_used_at INTEGER NOT NULL
) STRICT;

CREATE TABLE browser_sessions (
  secret_hash TEXT NOT NULL PRIMARY KEY,
  actor TEXT NOT NULL,
  role TEXT NOT NULL CONSTRAINT role_is_known CHECK (role IN ('admin', 'viewer')),
  token_id TEXT,
  token_digest TEXT,
  expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX browser_sessions_by_actor ON browser_sessions (actor, expires_at);
CREATE INDEX browser_sessions_by_expiry ON browser_sessions (expires_at);

DROP TRIGGER tokens_audit_insert;
DROP TRIGGER tokens_audit_update;
DROP TRIGGER tokens_audit_delete;
CREATE TRIGGER tokens_audit_insert AFTER INSERT ON tokens BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'tokens', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'name', NEW.name || '', 'role', NEW.role || '', 'agent_group_id', NEW.agent_group_id || '', 'channel_type', NEW.channel_type || '', 'secret_hash', NEW.secret_hash || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at, 'expires_at', NEW.expires_at)
    FROM topology_revision;
END;
CREATE TRIGGER tokens_audit_update AFTER UPDATE OF id, name, role, agent_group_id, channel_type, secret_hash, created_at, expires_at ON tokens BEGIN
  UPDATE tokens SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'tokens', NEW.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'role', OLD.role || '', 'agent_group_id', OLD.agent_group_id || '', 'channel_type', OLD.channel_type || '', 'secret_hash', OLD.secret_hash || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at, 'expires_at', OLD.expires_at),
    (SELECT json_object('id', r.id || '', 'name', r.name || '', 'role', r.role || '', 'agent_group_id', r.agent_group_id || '', 'channel_type', r.channel_type || '', 'secret_hash', r.secret_hash || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at, 'expires_at', r.expires_at) FROM tokens r WHERE r.id = NEW.id)
    FROM topology_revision;
END;
CREATE TRIGGER tokens_audit_delete AFTER DELETE ON tokens BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'tokens', OLD.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'role', OLD.role || '', 'agent_group_id', OLD.agent_group_id || '', 'channel_type', OLD.channel_type || '', 'secret_hash', OLD.secret_hash || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at, 'expires_at', OLD.expires_at),
    NULL
    FROM topology_revision;
END;

INSERT INTO schema_comments VALUES
  ('tokens', 'expires_at', 'When the token stops working, in Unix milliseconds. Null is never.'),
  ('token_uses', '', 'When each token was last used. It is not audited, and a row outlives its token until the next write.'),
  ('token_uses', 'token_id', 'The token.'),
  ('token_uses', 'last_used_at', 'The time of its last request, in Unix milliseconds. Nodes write it once a minute.'),
  ('browser_sessions', '', 'Sign-ins to the dashboard. Deleting a row signs that browser out.'),
  ('browser_sessions', 'secret_hash', 'The SHA-256 hash of the secret that the browser holds, in hexadecimal.'),
  ('browser_sessions', 'actor', 'The name in the audit log at the time of the sign-in.'),
  ('browser_sessions', 'role', 'admin or viewer. A session from a token has the current role of that token instead.'),
  ('browser_sessions', 'token_id', 'The API token that was exchanged for the session, if any.'),
  ('browser_sessions', 'token_digest', 'Binds the session to the secret of an API token or of the admin token. Null for OpenID Connect.'),
  ('browser_sessions', 'expires_at', 'When the session ends, in Unix milliseconds.');
