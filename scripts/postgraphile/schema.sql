-- The large topology of `patchbay bench`, and an empty table of messages with no index but its key.
CREATE TABLE agent_groups (
  id UUID PRIMARY KEY DEFAULT gen_random_uuid(),
  slug TEXT NOT NULL UNIQUE,
  name TEXT
);
CREATE TABLE messaging_groups (
  id UUID PRIMARY KEY DEFAULT gen_random_uuid(),
  channel_type TEXT NOT NULL,
  platform_id TEXT NOT NULL UNIQUE,
  name TEXT
);
CREATE TABLE messaging_group_agents (
  id UUID PRIMARY KEY DEFAULT gen_random_uuid(),
  agent_group_id UUID NOT NULL REFERENCES agent_groups,
  messaging_group_id UUID NOT NULL REFERENCES messaging_groups,
  session_mode TEXT NOT NULL DEFAULT 'shared',
  priority INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX ON messaging_group_agents (agent_group_id, id);
CREATE INDEX ON messaging_group_agents (messaging_group_id);
CREATE TABLE messages (
  id BIGSERIAL PRIMARY KEY,
  chat TEXT NOT NULL,
  thread_id TEXT,
  external_id TEXT,
  sender TEXT,
  sender_name TEXT,
  is_mention BOOLEAN,
  text TEXT NOT NULL
);

INSERT INTO agent_groups (slug, name) SELECT 'agent-' || n, 'agent-' || n FROM generate_series(0, 999) n;
INSERT INTO messaging_groups (channel_type, platform_id) SELECT 'slack', 'C' || n FROM generate_series(0, 9999) n;
INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id)
  SELECT a.id, m.id FROM generate_series(0, 9999) n CROSS JOIN generate_series(0, 1) guest
  JOIN agent_groups a ON a.slug = 'agent-' || ((n / 10) # guest)
  JOIN messaging_groups m ON m.platform_id = 'C' || n
  WHERE guest = 0 OR n % 10 >= 8;
ANALYZE;
