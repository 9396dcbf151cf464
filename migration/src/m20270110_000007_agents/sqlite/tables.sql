ALTER TABLE turns ADD COLUMN input_tokens INTEGER;
ALTER TABLE turns ADD COLUMN output_tokens INTEGER;
ALTER TABLE turns ADD COLUMN cost_micros INTEGER;

CREATE TABLE tool_approvals (
  id INTEGER NOT NULL,
  turn_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
  session_id INTEGER NOT NULL,
  request_key TEXT NOT NULL,
  messaging_group_id TEXT,
  thread_id TEXT,
  title TEXT NOT NULL,
  detail TEXT,
  is_approved INTEGER
    CONSTRAINT is_approved_is_boolean CHECK (is_approved IN (0, 1)),
  decided_by TEXT,
  created_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  decided_at INTEGER,
  PRIMARY KEY (id)
) STRICT;
CREATE UNIQUE INDEX tool_approvals_by_turn ON tool_approvals (turn_id, request_key);
CREATE INDEX tool_approvals_by_chat ON tool_approvals (messaging_group_id, id);
CREATE INDEX tool_approvals_unanswered ON tool_approvals (expires_at) WHERE is_approved IS NULL;

CREATE TABLE usage_totals (
  usage_key TEXT NOT NULL,
  tokens INTEGER NOT NULL,
  cost_micros INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (usage_key)
) STRICT;
CREATE INDEX usage_totals_by_expiry ON usage_totals (expires_at);

CREATE TABLE supervised_agents (
  node_key TEXT NOT NULL,
  agent_slug TEXT NOT NULL,
  node_name TEXT NOT NULL,
  protocol TEXT NOT NULL,
  sandbox TEXT NOT NULL,
  state TEXT NOT NULL
    CONSTRAINT state_is_known CHECK (state = 'running' OR state = 'failing' OR state = 'stopped'),
  restart_count INTEGER NOT NULL,
  last_error TEXT,
  lease_until INTEGER NOT NULL,
  PRIMARY KEY (node_key, agent_slug)
) STRICT;
