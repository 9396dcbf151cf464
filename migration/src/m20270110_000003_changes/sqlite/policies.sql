CREATE TABLE isolation_policies (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  name TEXT NOT NULL
    CONSTRAINT name_is_not_empty CHECK (name <> ''),
  first_selector TEXT NOT NULL
    CONSTRAINT first_selector_is_an_object CHECK (json_type(first_selector) = 'object'),
  second_selector TEXT NOT NULL
    CONSTRAINT second_selector_is_an_object CHECK (json_type(second_selector) = 'object'),
  min_level INTEGER NOT NULL DEFAULT (3)
    CONSTRAINT min_level_is_known CHECK (min_level IN (2, 3)),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;
CREATE UNIQUE INDEX isolation_policies_by_name ON isolation_policies (name);

-- It has no foreign keys, so that reverting the deletion of a policy or an agent finds its rows.
CREATE TABLE isolation_exposures (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  isolation_policy_id TEXT NOT NULL,
  agent_group_id TEXT NOT NULL,
  side TEXT NOT NULL
    CONSTRAINT side_is_known CHECK (side = 'first' OR side = 'second'),
  selector_digest TEXT NOT NULL,
  conversation TEXT NOT NULL,
  chat_key TEXT NOT NULL,
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE TRIGGER isolation_policies_guard_insert BEFORE INSERT ON isolation_policies BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM isolation_policies WHERE id = NEW.id OR name = NEW.name);
END;

CREATE TRIGGER isolation_policies_guard_update BEFORE UPDATE OF id, name, first_selector, second_selector, min_level, created_at ON isolation_policies BEGIN
  SELECT RAISE(ABORT, 'isolation_policies.id cannot change') WHERE NEW.id <> OLD.id;
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM isolation_policies WHERE name = NEW.name AND id <> OLD.id);
END;

CREATE TRIGGER isolation_policies_audit_insert AFTER INSERT ON isolation_policies BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'isolation_policies', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'name', NEW.name || '', 'first_selector', NEW.first_selector || '', 'second_selector', NEW.second_selector || '', 'min_level', NEW.min_level, 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER isolation_policies_audit_update AFTER UPDATE OF id, name, first_selector, second_selector, min_level, created_at ON isolation_policies BEGIN
  UPDATE isolation_policies SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'isolation_policies', NEW.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'first_selector', OLD.first_selector || '', 'second_selector', OLD.second_selector || '', 'min_level', OLD.min_level, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'name', r.name || '', 'first_selector', r.first_selector || '', 'second_selector', r.second_selector || '', 'min_level', r.min_level, 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM isolation_policies r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER isolation_policies_audit_delete AFTER DELETE ON isolation_policies BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'isolation_policies', OLD.id,
    json_object('id', OLD.id || '', 'name', OLD.name || '', 'first_selector', OLD.first_selector || '', 'second_selector', OLD.second_selector || '', 'min_level', OLD.min_level, 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;

CREATE TRIGGER isolation_exposures_guard_insert BEFORE INSERT ON isolation_exposures BEGIN
  UPDATE topology_revision SET revision = revision + 1 WHERE EXISTS (SELECT 1 FROM isolation_exposures WHERE id = NEW.id);
END;

CREATE TRIGGER isolation_exposures_guard_update BEFORE UPDATE OF id, isolation_policy_id, agent_group_id, side, selector_digest, conversation, chat_key, created_at ON isolation_exposures BEGIN
  SELECT RAISE(ABORT, 'isolation_exposures.id cannot change') WHERE NEW.id <> OLD.id;
END;

CREATE TRIGGER isolation_exposures_audit_insert AFTER INSERT ON isolation_exposures BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'isolation_exposures', NEW.id,
    NULL,
    json_object('id', NEW.id || '', 'isolation_policy_id', NEW.isolation_policy_id || '', 'agent_group_id', NEW.agent_group_id || '', 'side', NEW.side || '', 'selector_digest', NEW.selector_digest || '', 'conversation', NEW.conversation || '', 'chat_key', NEW.chat_key || '', 'version', NEW.version, 'created_at', NEW.created_at, 'updated_at', NEW.updated_at)
    FROM topology_revision;
END;

CREATE TRIGGER isolation_exposures_audit_update AFTER UPDATE OF id, isolation_policy_id, agent_group_id, side, selector_digest, conversation, chat_key, created_at ON isolation_exposures BEGIN
  UPDATE isolation_exposures SET version = OLD.version + 1, updated_at = CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) WHERE id = NEW.id;
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'isolation_exposures', NEW.id,
    json_object('id', OLD.id || '', 'isolation_policy_id', OLD.isolation_policy_id || '', 'agent_group_id', OLD.agent_group_id || '', 'side', OLD.side || '', 'selector_digest', OLD.selector_digest || '', 'conversation', OLD.conversation || '', 'chat_key', OLD.chat_key || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    (SELECT json_object('id', r.id || '', 'isolation_policy_id', r.isolation_policy_id || '', 'agent_group_id', r.agent_group_id || '', 'side', r.side || '', 'selector_digest', r.selector_digest || '', 'conversation', r.conversation || '', 'chat_key', r.chat_key || '', 'version', r.version, 'created_at', r.created_at, 'updated_at', r.updated_at) FROM isolation_exposures r WHERE r.id = NEW.id)
    FROM topology_revision;
END;

CREATE TRIGGER isolation_exposures_audit_delete AFTER DELETE ON isolation_exposures BEGIN
  UPDATE topology_revision SET revision = revision + 1;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT revision, coalesce(actor, 'sql'), 'isolation_exposures', OLD.id,
    json_object('id', OLD.id || '', 'isolation_policy_id', OLD.isolation_policy_id || '', 'agent_group_id', OLD.agent_group_id || '', 'side', OLD.side || '', 'selector_digest', OLD.selector_digest || '', 'conversation', OLD.conversation || '', 'chat_key', OLD.chat_key || '', 'version', OLD.version, 'created_at', OLD.created_at, 'updated_at', OLD.updated_at),
    NULL
    FROM topology_revision;
END;
