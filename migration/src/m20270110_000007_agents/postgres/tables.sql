ALTER TABLE turns ADD COLUMN input_tokens INTEGER;
ALTER TABLE turns ADD COLUMN output_tokens INTEGER;
ALTER TABLE turns ADD COLUMN cost_micros BIGINT;

CREATE TABLE tool_approvals (
  id BIGINT NOT NULL,
  turn_id BIGINT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
  session_id BIGINT NOT NULL,
  request_key TEXT COLLATE "C" NOT NULL,
  messaging_group_id TEXT COLLATE "C",
  thread_id TEXT COLLATE "C",
  title TEXT COLLATE "C" NOT NULL,
  detail TEXT COLLATE "C",
  is_approved BOOLEAN,
  decided_by TEXT COLLATE "C",
  created_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  decided_at BIGINT,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX tool_approvals_by_turn ON tool_approvals (turn_id, request_key);
CREATE INDEX tool_approvals_by_chat ON tool_approvals (messaging_group_id, id);
CREATE INDEX tool_approvals_unanswered ON tool_approvals (expires_at) WHERE is_approved IS NULL;

CREATE TABLE usage_totals (
  usage_key TEXT COLLATE "C" NOT NULL,
  tokens BIGINT NOT NULL,
  cost_micros BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  PRIMARY KEY (usage_key)
);
CREATE INDEX usage_totals_by_expiry ON usage_totals (expires_at);

CREATE TABLE supervised_agents (
  node_key TEXT COLLATE "C" NOT NULL,
  agent_slug TEXT COLLATE "C" NOT NULL,
  node_name TEXT COLLATE "C" NOT NULL,
  protocol TEXT COLLATE "C" NOT NULL,
  sandbox TEXT COLLATE "C" NOT NULL,
  state TEXT COLLATE "C" NOT NULL
    CONSTRAINT state_is_known CHECK (state = 'running' OR state = 'failing' OR state = 'stopped'),
  restart_count INTEGER NOT NULL,
  last_error TEXT COLLATE "C",
  lease_until BIGINT NOT NULL,
  PRIMARY KEY (node_key, agent_slug)
);
