CREATE TABLE budgets (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  scope TEXT NOT NULL
    CONSTRAINT scope_is_known CHECK (scope = 'agent' OR scope = 'chat' OR scope = 'sender'),
  agent_group_id TEXT REFERENCES agent_groups (id) ON DELETE CASCADE
    CONSTRAINT agent_matches_scope CHECK (agent_group_id IS NULL OR scope = 'agent'),
  messaging_group_id TEXT REFERENCES messaging_groups (id) ON DELETE CASCADE
    CONSTRAINT chat_matches_scope CHECK (messaging_group_id IS NULL OR scope = 'chat'),
  sender TEXT
    CONSTRAINT sender_matches_scope CHECK (sender IS NULL OR scope = 'sender' AND sender LIKE '_%:_%'),
  period TEXT NOT NULL
    CONSTRAINT period_is_known CHECK (period = 'day' OR period = 'month'),
  max_tokens INTEGER
    CONSTRAINT max_tokens_is_positive CHECK (max_tokens BETWEEN 1 AND 2147483647),
  max_cost_micros INTEGER
    CONSTRAINT max_cost_micros_is_positive CHECK (max_cost_micros > 0),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;
CREATE UNIQUE INDEX budgets_by_subject ON budgets (scope, coalesce(agent_group_id, messaging_group_id, sender, ''), period);
CREATE INDEX budgets_by_agent ON budgets (agent_group_id);
CREATE INDEX budgets_by_chat ON budgets (messaging_group_id);

CREATE TRIGGER budgets_guard_insert BEFORE INSERT ON budgets BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM budgets WHERE id = NEW.id OR scope = NEW.scope AND coalesce(agent_group_id, messaging_group_id, sender, '') = coalesce(NEW.agent_group_id, NEW.messaging_group_id, NEW.sender, '') AND period = NEW.period);
END;

CREATE TRIGGER budgets_guard_update BEFORE UPDATE OF id, scope, agent_group_id, messaging_group_id, sender, period, max_tokens, max_cost_micros, created_at ON budgets BEGIN
  SELECT RAISE(ABORT, 'budgets.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM budgets WHERE scope = NEW.scope AND coalesce(agent_group_id, messaging_group_id, sender, '') = coalesce(NEW.agent_group_id, NEW.messaging_group_id, NEW.sender, '') AND period = NEW.period AND id <> OLD.id);
END;

CREATE TRIGGER budgets_audit_insert AFTER INSERT ON budgets BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'budgets', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'scope', NEW.scope || '', 'agent_group_id', NEW.agent_group_id || '', 'messaging_group_id', NEW.messaging_group_id || '', 'sender', NEW.sender || '', 'period', NEW.period || '', 'max_tokens', NEW.max_tokens, 'max_cost_micros', NEW.max_cost_micros, 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER budgets_audit_update AFTER UPDATE OF id, scope, agent_group_id, messaging_group_id, sender, period, max_tokens, max_cost_micros, created_at ON budgets BEGIN
  UPDATE budgets SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'budgets', NEW.id,
    json_object('id', OLD.id || '', 'scope', OLD.scope || '', 'agent_group_id', OLD.agent_group_id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'sender', OLD.sender || '', 'period', OLD.period || '', 'max_tokens', OLD.max_tokens, 'max_cost_micros', OLD.max_cost_micros, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'scope', r.scope || '', 'agent_group_id', r.agent_group_id || '', 'messaging_group_id', r.messaging_group_id || '', 'sender', r.sender || '', 'period', r.period || '', 'max_tokens', r.max_tokens, 'max_cost_micros', r.max_cost_micros, 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM budgets r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER budgets_audit_delete AFTER DELETE ON budgets BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'budgets', OLD.id,
    json_object('id', OLD.id || '', 'scope', OLD.scope || '', 'agent_group_id', OLD.agent_group_id || '', 'messaging_group_id', OLD.messaging_group_id || '', 'sender', OLD.sender || '', 'period', OLD.period || '', 'max_tokens', OLD.max_tokens, 'max_cost_micros', OLD.max_cost_micros, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;
