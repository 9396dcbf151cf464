CREATE TABLE budgets (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  scope TEXT COLLATE "C" NOT NULL
    CONSTRAINT scope_is_known CHECK (scope = 'agent' OR scope = 'chat' OR scope = 'sender'),
  agent_group_id TEXT COLLATE "C" REFERENCES agent_groups (id) ON DELETE CASCADE
    CONSTRAINT agent_matches_scope CHECK (agent_group_id IS NULL OR scope = 'agent'),
  messaging_group_id TEXT COLLATE "C" REFERENCES messaging_groups (id) ON DELETE CASCADE
    CONSTRAINT chat_matches_scope CHECK (messaging_group_id IS NULL OR scope = 'chat'),
  sender TEXT COLLATE "C"
    CONSTRAINT sender_matches_scope CHECK (sender IS NULL OR scope = 'sender' AND sender LIKE '_%:_%'),
  period TEXT COLLATE "C" NOT NULL
    CONSTRAINT period_is_known CHECK (period = 'day' OR period = 'month'),
  max_tokens INTEGER
    CONSTRAINT max_tokens_is_positive CHECK (max_tokens BETWEEN 1 AND 2147483647),
  max_cost_micros BIGINT
    CONSTRAINT max_cost_micros_is_positive CHECK (max_cost_micros > 0),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX budgets_by_subject ON budgets (scope, coalesce(agent_group_id, messaging_group_id, sender, ''), period);
CREATE INDEX budgets_by_agent ON budgets (agent_group_id);
CREATE INDEX budgets_by_chat ON budgets (messaging_group_id);

CREATE TRIGGER bump_version BEFORE UPDATE ON budgets FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();
CREATE TRIGGER audit_insert AFTER INSERT ON budgets REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_update AFTER UPDATE ON budgets REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_delete AFTER DELETE ON budgets REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON budgets FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
