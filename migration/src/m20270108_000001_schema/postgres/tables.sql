CREATE TABLE topology_revision (
  id INTEGER NOT NULL DEFAULT (1)
    CONSTRAINT id_is_one CHECK (id = 1),
  revision BIGINT NOT NULL,
  actor TEXT COLLATE "C",
  moved_to TEXT COLLATE "C",
  PRIMARY KEY (id)
);

CREATE TABLE audit_log (
  revision BIGINT NOT NULL,
  changed_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  actor TEXT COLLATE "C" NOT NULL,
  table_name TEXT COLLATE "C" NOT NULL,
  row_id TEXT COLLATE "C" NOT NULL,
  old_row TEXT COLLATE "C",
  new_row TEXT COLLATE "C",
  PRIMARY KEY (revision)
);

CREATE INDEX audit_log_by_row ON audit_log (row_id, revision);

CREATE TABLE imports (
  source TEXT COLLATE "C" NOT NULL,
  record TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (source)
);

CREATE TABLE settings (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  singleton BOOLEAN NOT NULL DEFAULT (TRUE)
    CONSTRAINT singleton_is_true CHECK (singleton),
  global_instructions TEXT COLLATE "C" NOT NULL DEFAULT (''),
  retention_days INTEGER
    CONSTRAINT retention_days_is_positive CHECK (retention_days > 0),
  loop_guard_limit INTEGER NOT NULL DEFAULT (10)
    CONSTRAINT loop_guard_limit_is_positive CHECK (loop_guard_limit > 0),
  sender_wakes_per_minute INTEGER
    CONSTRAINT sender_wakes_per_minute_is_positive CHECK (sender_wakes_per_minute > 0),
  chat_wakes_per_minute INTEGER
    CONSTRAINT chat_wakes_per_minute_is_positive CHECK (chat_wakes_per_minute > 0),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX settings_one_row ON settings (singleton);

CREATE TABLE agent_groups (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  slug TEXT COLLATE "C" NOT NULL
    CONSTRAINT slug_spelling CHECK (slug ~ '^[a-z0-9][a-z0-9_-]*$')
    CONSTRAINT slug_is_short CHECK (length(slug) <= 64)
    CONSTRAINT slug_is_not_reserved CHECK (slug <> 'global'),
  name TEXT COLLATE "C",
  description TEXT COLLATE "C",
  instructions TEXT COLLATE "C",
  model TEXT COLLATE "C",
  tool_profile TEXT COLLATE "C",
  tools_allow TEXT COLLATE "C" NOT NULL DEFAULT ('[]')
    CONSTRAINT tools_allow_is_json_array CHECK (jsonb_typeof(CAST(tools_allow AS JSONB)) = 'array'),
  tools_deny TEXT COLLATE "C" NOT NULL DEFAULT ('[]')
    CONSTRAINT tools_deny_is_json_array CHECK (jsonb_typeof(CAST(tools_deny AS JSONB)) = 'array'),
  classification_ceiling TEXT COLLATE "C" NOT NULL DEFAULT ('restricted')
    CONSTRAINT classification_ceiling_is_known CHECK (classification_ceiling IN ('public', 'internal', 'confidential', 'restricted')),
  is_main BOOLEAN NOT NULL DEFAULT (FALSE),
  escalation_marker TEXT COLLATE "C"
    CONSTRAINT escalation_marker_is_trimmed CHECK (escalation_marker <> '' AND escalation_marker = btrim(escalation_marker, E' \t\n\r')),
  reset_idle_minutes INTEGER
    CONSTRAINT reset_idle_minutes_is_positive CHECK (reset_idle_minutes > 0),
  reset_daily_hour INTEGER
    CONSTRAINT reset_daily_hour_is_an_hour CHECK (reset_daily_hour BETWEEN 0 AND 23),
  reset_time_zone TEXT COLLATE "C" NOT NULL DEFAULT ('UTC'),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX agent_groups_slug ON agent_groups (slug);

CREATE UNIQUE INDEX agent_groups_one_main ON agent_groups (is_main) WHERE is_main;

CREATE TABLE agent_links (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  from_agent_group_id TEXT COLLATE "C" NOT NULL REFERENCES agent_groups (id) ON DELETE CASCADE,
  to_agent_group_id TEXT COLLATE "C" NOT NULL REFERENCES agent_groups (id) ON DELETE CASCADE,
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id),
  CONSTRAINT joins_two_agents CHECK (from_agent_group_id <> to_agent_group_id)
);

CREATE UNIQUE INDEX agent_links_pair ON agent_links (from_agent_group_id, to_agent_group_id);

CREATE TABLE channel_accounts (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT COLLATE "C" NOT NULL DEFAULT ('default')
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = btrim(account, E' \t\n\r')),
  name TEXT COLLATE "C",
  classification TEXT COLLATE "C"
    CONSTRAINT classification_is_known CHECK (classification IN ('public', 'internal', 'confidential', 'restricted')),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX channel_accounts_address ON channel_accounts (channel_type, account);

CREATE TABLE messaging_groups (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT COLLATE "C" NOT NULL DEFAULT ('default')
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = btrim(account, E' \t\n\r')),
  platform_id TEXT COLLATE "C" NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = btrim(platform_id, E' \t\n\r'))
    CONSTRAINT platform_id_has_no_prefix CHECK (lower(substr(platform_id, 1, length(channel_type) + 1)) <> channel_type || ':' AND channel_type || lower(substr(platform_id, 1, 3)) NOT IN ('telegramtg:', 'whatsappwa:')),
  name TEXT COLLATE "C",
  is_group BOOLEAN,
  sender_policy TEXT COLLATE "C"
    CONSTRAINT sender_policy_is_known CHECK (sender_policy IN ('strict', 'request-approval', 'public')),
  classification TEXT COLLATE "C"
    CONSTRAINT classification_is_known CHECK (classification IN ('public', 'internal', 'confidential', 'restricted')),
  listen_only BOOLEAN NOT NULL DEFAULT (FALSE),
  blocked BOOLEAN NOT NULL DEFAULT (FALSE),
  paused BOOLEAN NOT NULL DEFAULT (FALSE),
  paused_until BIGINT,
  pause_reason TEXT COLLATE "C",
  sender_wakes_per_minute INTEGER
    CONSTRAINT sender_wakes_per_minute_is_positive CHECK (sender_wakes_per_minute > 0),
  chat_wakes_per_minute INTEGER
    CONSTRAINT chat_wakes_per_minute_is_positive CHECK (chat_wakes_per_minute > 0),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX messaging_groups_address ON messaging_groups (channel_type, account, platform_id);

CREATE TABLE chat_aliases (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  messaging_group_id TEXT COLLATE "C" NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT COLLATE "C" NOT NULL DEFAULT ('default')
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = btrim(account, E' \t\n\r')),
  platform_id TEXT COLLATE "C" NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = btrim(platform_id, E' \t\n\r'))
    CONSTRAINT platform_id_has_no_prefix CHECK (lower(substr(platform_id, 1, length(channel_type) + 1)) <> channel_type || ':' AND channel_type || lower(substr(platform_id, 1, 3)) NOT IN ('telegramtg:', 'whatsappwa:')),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX chat_aliases_address ON chat_aliases (channel_type, account, platform_id);

CREATE INDEX chat_aliases_by_chat ON chat_aliases (messaging_group_id);

CREATE TABLE chat_senders (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  messaging_group_id TEXT COLLATE "C" NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  platform_id TEXT COLLATE "C" NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = btrim(platform_id, E' \t\n\r')),
  standing TEXT COLLATE "C" NOT NULL
    CONSTRAINT standing_is_known CHECK (standing IN ('admitted', 'blocked')),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX chat_senders_sender ON chat_senders (messaging_group_id, channel_type, platform_id);

CREATE TABLE messaging_group_agents (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  agent_group_id TEXT COLLATE "C" NOT NULL REFERENCES agent_groups (id),
  messaging_group_id TEXT COLLATE "C" NOT NULL REFERENCES messaging_groups (id),
  session_mode TEXT COLLATE "C" NOT NULL DEFAULT ('shared')
    CONSTRAINT session_mode_is_known CHECK (session_mode IN ('shared', 'agent-shared', 'per-thread', 'per-person')),
  session_name TEXT COLLATE "C"
    CONSTRAINT session_name_is_trimmed CHECK (session_name <> '' AND session_name = btrim(session_name, E' \t\n\r')),
  trigger_rules TEXT COLLATE "C" NOT NULL DEFAULT ('{}'),
  priority INTEGER NOT NULL DEFAULT (0),
  fallthrough BOOLEAN NOT NULL DEFAULT (FALSE),
  enabled BOOLEAN NOT NULL DEFAULT (TRUE),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX messaging_group_agents_pair ON messaging_group_agents (messaging_group_id, agent_group_id);

CREATE INDEX messaging_group_agents_by_agent ON messaging_group_agents (agent_group_id);

CREATE TABLE routing_rules (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  agent_group_id TEXT COLLATE "C" NOT NULL REFERENCES agent_groups (id),
  channel_type TEXT COLLATE "C"
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT COLLATE "C"
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = btrim(account, E' \t\n\r')),
  space TEXT COLLATE "C"
    CONSTRAINT space_is_trimmed CHECK (space <> '' AND space = btrim(space, E' \t\n\r')),
  sender_role TEXT COLLATE "C"
    CONSTRAINT sender_role_is_trimmed CHECK (sender_role <> '' AND sender_role = btrim(sender_role, E' \t\n\r')),
  sender TEXT COLLATE "C"
    CONSTRAINT sender_is_trimmed CHECK (sender <> '' AND sender = btrim(sender, E' \t\n\r'))
    CONSTRAINT sender_is_an_address CHECK (sender LIKE '_%:_%'),
  is_group BOOLEAN,
  priority INTEGER NOT NULL DEFAULT (0),
  session_mode TEXT COLLATE "C" NOT NULL DEFAULT ('shared')
    CONSTRAINT session_mode_is_known CHECK (session_mode IN ('shared', 'agent-shared', 'per-thread', 'per-person')),
  session_name TEXT COLLATE "C"
    CONSTRAINT session_name_is_trimmed CHECK (session_name <> '' AND session_name = btrim(session_name, E' \t\n\r')),
  trigger_rules TEXT COLLATE "C" NOT NULL DEFAULT ('{}'),
  sender_policy TEXT COLLATE "C" NOT NULL DEFAULT ('request-approval')
    CONSTRAINT sender_policy_is_known CHECK (sender_policy IN ('strict', 'request-approval', 'public')),
  enabled BOOLEAN NOT NULL DEFAULT (TRUE),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE INDEX routing_rules_by_agent ON routing_rules (agent_group_id);

CREATE TABLE people (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  name TEXT COLLATE "C",
  blocked BOOLEAN NOT NULL DEFAULT (FALSE),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE TABLE identities (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  person_id TEXT COLLATE "C" NOT NULL REFERENCES people (id) ON DELETE CASCADE,
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  platform_id TEXT COLLATE "C" NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = btrim(platform_id, E' \t\n\r')),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX identities_address ON identities (channel_type, platform_id);

CREATE INDEX identities_by_person ON identities (person_id);

CREATE TABLE person_roles (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  person_id TEXT COLLATE "C" NOT NULL REFERENCES people (id) ON DELETE CASCADE,
  agent_group_id TEXT COLLATE "C" REFERENCES agent_groups (id) ON DELETE CASCADE,
  role TEXT COLLATE "C" NOT NULL DEFAULT ('member')
    CONSTRAINT role_is_known CHECK (role IN ('owner', 'admin', 'member')),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX person_roles_with_agent ON person_roles (person_id, agent_group_id, role);

CREATE UNIQUE INDEX person_roles_global ON person_roles (person_id, role) WHERE agent_group_id IS NULL;

CREATE TABLE tokens (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  name TEXT COLLATE "C" NOT NULL,
  role TEXT COLLATE "C" NOT NULL
    CONSTRAINT role_is_known CHECK (role IN ('admin', 'viewer', 'channel', 'agent')),
  agent_group_id TEXT COLLATE "C" REFERENCES agent_groups (id) ON DELETE CASCADE,
  channel_type TEXT COLLATE "C"
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  secret_hash TEXT COLLATE "C" NOT NULL,
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id),
  CONSTRAINT agent_token_names_its_agent CHECK ((role = 'agent') = (agent_group_id IS NOT NULL)),
  CONSTRAINT channel_token_names_its_platform CHECK ((role = 'channel') = (channel_type IS NOT NULL))
);

CREATE UNIQUE INDEX tokens_secret ON tokens (secret_hash);

CREATE TABLE id_counter (
  id INTEGER NOT NULL DEFAULT (1)
    CONSTRAINT id_is_one CHECK (id = 1),
  last_id BIGINT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE sessions (
  id BIGINT NOT NULL,
  agent_group_id TEXT COLLATE "C" NOT NULL REFERENCES agent_groups (id),
  session_key TEXT COLLATE "C" NOT NULL,
  mode TEXT COLLATE "C" NOT NULL DEFAULT ('shared')
    CONSTRAINT mode_is_known CHECK (mode IN ('shared', 'agent-shared', 'per-thread', 'per-person')),
  status TEXT COLLATE "C" NOT NULL
    CONSTRAINT status_is_known CHECK (status IN ('active', 'closed')),
  messaging_group_id TEXT COLLATE "C" REFERENCES messaging_groups (id),
  label TEXT COLLATE "C",
  taint TEXT COLLATE "C" NOT NULL
    CONSTRAINT taint_is_known CHECK (taint IN ('public', 'internal', 'confidential', 'restricted')),
  heard_stranger BOOLEAN NOT NULL,
  last_seq BIGINT NOT NULL,
  last_wake_seq BIGINT NOT NULL,
  done_seq BIGINT NOT NULL,
  ready_at BIGINT,
  turn_id BIGINT,
  failures INTEGER NOT NULL,
  waiting_era INTEGER NOT NULL,
  last_era INTEGER NOT NULL,
  created_at BIGINT NOT NULL,
  last_message_at BIGINT NOT NULL,
  closed_at BIGINT,
  erased_at BIGINT,
  PRIMARY KEY (id)
) WITH (fillfactor = 80);

CREATE UNIQUE INDEX sessions_one_active ON sessions (session_key, agent_group_id) WHERE status = 'active';

CREATE INDEX sessions_ready ON sessions (agent_group_id, ready_at, id) WHERE ready_at IS NOT NULL;

CREATE INDEX sessions_erased ON sessions (agent_group_id, erased_at) WHERE erased_at IS NOT NULL;

CREATE INDEX sessions_closed ON sessions (id) WHERE status = 'closed';

CREATE INDEX sessions_by_agent ON sessions (agent_group_id, id);

CREATE INDEX sessions_by_chat ON sessions (messaging_group_id, id);

CREATE INDEX sessions_by_person ON sessions (label) WHERE mode = 'per-person' AND status = 'active';

CREATE TABLE session_states (
  session_id BIGINT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  state TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (session_id)
);

CREATE TABLE approvals (
  id BIGINT NOT NULL,
  messaging_group_id TEXT COLLATE "C" NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT COLLATE "C" NOT NULL,
  sender TEXT COLLATE "C" NOT NULL,
  sender_name TEXT COLLATE "C",
  created_at BIGINT NOT NULL,
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX approvals_sender ON approvals (messaging_group_id, channel_type, sender);

CREATE TABLE messages (
  id BIGINT NOT NULL,
  kind TEXT COLLATE "C" NOT NULL
    CONSTRAINT kind_is_known CHECK (kind IN ('chat', 'operator', 'notice', 'agent-question', 'agent-answer', 'schedule')),
  outcome TEXT COLLATE "C" NOT NULL
    CONSTRAINT outcome_is_known CHECK (outcome IN ('delivered', 'held', 'dropped')),
  reason TEXT COLLATE "C"
    CONSTRAINT reason_is_known CHECK (reason IN ('no-route', 'blocked', 'not-taken')),
  messaging_group_id TEXT COLLATE "C",
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  platform_id TEXT COLLATE "C" NOT NULL,
  thread_id TEXT COLLATE "C",
  thread_root TEXT COLLATE "C",
  external_id TEXT COLLATE "C",
  sender TEXT COLLATE "C",
  sender_name TEXT COLLATE "C",
  sender_roles TEXT COLLATE "C",
  space TEXT COLLATE "C",
  text TEXT COLLATE "C",
  attachments TEXT COLLATE "C",
  metadata TEXT COLLATE "C",
  is_mention BOOLEAN NOT NULL,
  is_group BOOLEAN,
  is_bot BOOLEAN NOT NULL,
  context_only BOOLEAN NOT NULL,
  sent_at BIGINT NOT NULL,
  received_at BIGINT NOT NULL,
  fingerprint BIGINT,
  decisions TEXT COLLATE "C" NOT NULL,
  approval_id BIGINT,
  from_session_id BIGINT,
  from_turn_id BIGINT,
  cause_id BIGINT,
  hops INTEGER NOT NULL,
  PRIMARY KEY (id),
  CONSTRAINT dropped_keeps_no_text CHECK (outcome <> 'dropped' OR text IS NULL)
);

CREATE UNIQUE INDEX messages_once ON messages (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE INDEX messages_by_chat ON messages ((id / 16384), platform_id, id);

CREATE INDEX messages_undelivered ON messages (outcome, id) WHERE outcome <> 'delivered';

CREATE INDEX messages_held ON messages (approval_id, id) WHERE approval_id IS NOT NULL;

CREATE TABLE deliveries (
  era INTEGER NOT NULL,
  session_id BIGINT NOT NULL,
  seq BIGINT NOT NULL,
  message_id BIGINT NOT NULL,
  wake BOOLEAN NOT NULL,
  origin BIGINT NOT NULL,
  PRIMARY KEY (era, session_id, seq)
);

CREATE INDEX deliveries_by_message ON deliveries (message_id);

CREATE TABLE turns (
  id BIGINT NOT NULL,
  session_id BIGINT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  first_seq BIGINT NOT NULL,
  context_seq BIGINT NOT NULL,
  last_seq BIGINT NOT NULL,
  message_id BIGINT NOT NULL,
  first_era INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  status TEXT COLLATE "C" NOT NULL
    CONSTRAINT status_is_known CHECK (status IN ('leased', 'completed', 'failed', 'dead', 'retried', 'discarded')),
  claimed_at BIGINT NOT NULL,
  lease_until BIGINT NOT NULL,
  finished_at BIGINT,
  error TEXT COLLATE "C",
  exit_code INTEGER,
  log TEXT COLLATE "C",
  PRIMARY KEY (id)
);

CREATE UNIQUE INDEX turns_one_lease ON turns (session_id) WHERE status = 'leased';

CREATE INDEX turns_by_session ON turns (session_id, id);

CREATE INDEX turns_dead ON turns (id) WHERE status = 'dead';

CREATE TABLE outbox (
  id BIGINT NOT NULL,
  session_id BIGINT REFERENCES sessions (id) ON DELETE CASCADE,
  turn_id BIGINT,
  completes_turn BOOLEAN NOT NULL,
  after_seq BIGINT NOT NULL,
  in_reply_to BIGINT,
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  platform_id TEXT COLLATE "C" NOT NULL,
  thread_id TEXT COLLATE "C",
  lane TEXT COLLATE "C" NOT NULL,
  text TEXT COLLATE "C" NOT NULL,
  taint TEXT COLLATE "C" NOT NULL
    CONSTRAINT taint_is_known CHECK (taint IN ('public', 'internal', 'confidential', 'restricted')),
  passes_pause BOOLEAN NOT NULL,
  passes_listen_only BOOLEAN NOT NULL DEFAULT (FALSE),
  passes_write_down BOOLEAN NOT NULL DEFAULT (FALSE),
  status TEXT COLLATE "C" NOT NULL
    CONSTRAINT status_is_known CHECK (status IN ('pending', 'sent', 'failed', 'blocked', 'discarded')),
  block_reason TEXT COLLATE "C"
    CONSTRAINT block_reason_is_known CHECK (block_reason IN ('not-permitted', 'listen-only', 'paused', 'write-down', 'above-ceiling', 'hop-limit')),
  ready_at BIGINT,
  attempts INTEGER NOT NULL,
  parts_sent INTEGER NOT NULL,
  error TEXT COLLATE "C",
  external_id TEXT COLLATE "C",
  created_at BIGINT NOT NULL,
  finished_at BIGINT,
  PRIMARY KEY (id),
  CONSTRAINT only_pending_is_ready CHECK (ready_at IS NULL OR status = 'pending')
);

CREATE UNIQUE INDEX outbox_one_head ON outbox (lane) WHERE ready_at IS NOT NULL;

CREATE INDEX outbox_ready ON outbox (channel_type, ready_at, id) WHERE ready_at IS NOT NULL;

CREATE INDEX outbox_ready_by_account ON outbox (channel_type, account, ready_at, id) WHERE ready_at IS NOT NULL;

CREATE INDEX outbox_queued ON outbox (lane, id) WHERE status = 'pending';

CREATE INDEX outbox_stuck ON outbox (id) WHERE status IN ('failed', 'blocked');

CREATE INDEX outbox_by_session ON outbox (session_id, after_seq, id);

CREATE TABLE schedules (
  id BIGINT NOT NULL,
  agent_group_id TEXT COLLATE "C" NOT NULL,
  session_id BIGINT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  session_key TEXT COLLATE "C" NOT NULL,
  messaging_group_id TEXT COLLATE "C" NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  platform_id TEXT COLLATE "C" NOT NULL,
  thread_id TEXT COLLATE "C",
  heard_chat BOOLEAN NOT NULL,
  prompt TEXT COLLATE "C" NOT NULL,
  cause_id BIGINT,
  from_turn_id BIGINT,
  taint TEXT COLLATE "C" NOT NULL
    CONSTRAINT taint_is_known CHECK (taint IN ('public', 'internal', 'confidential', 'restricted')),
  heard_stranger BOOLEAN NOT NULL,
  kind TEXT COLLATE "C" NOT NULL
    CONSTRAINT kind_is_known CHECK (kind IN ('once', 'interval', 'cron')),
  value TEXT COLLATE "C" NOT NULL,
  time_zone TEXT COLLATE "C" NOT NULL,
  status TEXT COLLATE "C" NOT NULL
    CONSTRAINT status_is_known CHECK (status IN ('active', 'paused', 'done')),
  error TEXT COLLATE "C",
  next_run_at BIGINT,
  last_run_at BIGINT,
  runs BIGINT NOT NULL,
  last_seq BIGINT NOT NULL,
  backlog INTEGER NOT NULL,
  created_at BIGINT NOT NULL,
  PRIMARY KEY (id)
);

CREATE INDEX schedules_due ON schedules (next_run_at) WHERE status = 'active';

CREATE INDEX schedules_by_key ON schedules (agent_group_id, session_key);

CREATE INDEX schedules_by_session ON schedules (session_id);

CREATE INDEX schedules_by_chat ON schedules (messaging_group_id);

CREATE INDEX schedules_by_cause ON schedules (cause_id);

CREATE INDEX schedules_by_turn ON schedules (from_turn_id);

CREATE TABLE routing_marks (
  mark_key TEXT COLLATE "C" NOT NULL,
  hits INTEGER NOT NULL,
  marked_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  PRIMARY KEY (mark_key)
);

CREATE TABLE activity_samples (
  started_at BIGINT NOT NULL,
  delivered BIGINT NOT NULL,
  held BIGINT NOT NULL,
  dropped BIGINT NOT NULL,
  waiting_turns BIGINT NOT NULL,
  longest_wait BIGINT NOT NULL,
  last_message_id BIGINT NOT NULL,
  PRIMARY KEY (started_at)
);

CREATE TABLE connectors (
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT COLLATE "C" NOT NULL,
  holder TEXT COLLATE "C" NOT NULL,
  lease_until BIGINT NOT NULL,
  state TEXT COLLATE "C" NOT NULL
    CONSTRAINT state_is_known CHECK (state IN ('connecting', 'connected', 'failing', 'stopped')),
  bot_id TEXT COLLATE "C",
  bot_other_id TEXT COLLATE "C",
  bot_name TEXT COLLATE "C",
  place TEXT COLLATE "C",
  last_error TEXT COLLATE "C",
  last_error_at BIGINT,
  PRIMARY KEY (channel_type, account)
) WITH (fillfactor = 80);

CREATE TABLE pairing_codes (
  channel_type TEXT COLLATE "C" NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type ~ '^[a-z][a-z0-9_-]*$')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT COLLATE "C" NOT NULL,
  agent_group_id TEXT COLLATE "C" NOT NULL REFERENCES agent_groups (id) ON DELETE CASCADE,
  code_hash TEXT COLLATE "C" NOT NULL,
  expires_at BIGINT NOT NULL,
  wrong_guesses TEXT COLLATE "C" NOT NULL DEFAULT ('[]')
    CONSTRAINT wrong_guesses_is_json_array CHECK (jsonb_typeof(CAST(wrong_guesses AS JSONB)) = 'array'),
  redeemed_by TEXT COLLATE "C",
  PRIMARY KEY (channel_type, account)
);
