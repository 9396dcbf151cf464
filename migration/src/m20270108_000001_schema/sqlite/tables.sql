CREATE TABLE topology_revision (
  id INTEGER NOT NULL DEFAULT (1)
    CONSTRAINT id_is_one CHECK (id = 1)
    CONSTRAINT id_fits CHECK (id BETWEEN -2147483648 AND 2147483647),
  revision INTEGER NOT NULL,
  actor TEXT,
  moved_to TEXT,
  PRIMARY KEY (id)
) STRICT;

CREATE TABLE audit_log (
  revision INTEGER NOT NULL,
  changed_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  actor TEXT NOT NULL,
  table_name TEXT NOT NULL,
  row_id TEXT NOT NULL,
  old_row TEXT,
  new_row TEXT,
  PRIMARY KEY (revision)
) STRICT;

CREATE INDEX audit_log_by_row ON audit_log (row_id, revision);

CREATE TABLE imports (
  source TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (source)
) STRICT, WITHOUT ROWID;

CREATE TABLE settings (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  singleton INTEGER NOT NULL DEFAULT (TRUE)
    CONSTRAINT singleton_is_true CHECK (singleton)
    CONSTRAINT singleton_is_boolean CHECK (singleton IN (0, 1)),
  global_instructions TEXT NOT NULL DEFAULT (''),
  retention_days INTEGER
    CONSTRAINT retention_days_is_positive CHECK (retention_days > 0)
    CONSTRAINT retention_days_fits CHECK (retention_days BETWEEN -2147483648 AND 2147483647),
  loop_guard_limit INTEGER NOT NULL DEFAULT (10)
    CONSTRAINT loop_guard_limit_is_positive CHECK (loop_guard_limit > 0)
    CONSTRAINT loop_guard_limit_fits CHECK (loop_guard_limit BETWEEN -2147483648 AND 2147483647),
  sender_wakes_per_minute INTEGER
    CONSTRAINT sender_wakes_per_minute_is_positive CHECK (sender_wakes_per_minute > 0)
    CONSTRAINT sender_wakes_per_minute_fits CHECK (sender_wakes_per_minute BETWEEN -2147483648 AND 2147483647),
  chat_wakes_per_minute INTEGER
    CONSTRAINT chat_wakes_per_minute_is_positive CHECK (chat_wakes_per_minute > 0)
    CONSTRAINT chat_wakes_per_minute_fits CHECK (chat_wakes_per_minute BETWEEN -2147483648 AND 2147483647),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX settings_one_row ON settings (singleton);

CREATE TABLE agent_groups (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  slug TEXT NOT NULL
    CONSTRAINT slug_spelling CHECK (slug GLOB '[a-z0-9]*' AND slug NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT slug_is_short CHECK (length(slug) <= 64)
    CONSTRAINT slug_is_not_reserved CHECK (slug <> 'global'),
  name TEXT,
  description TEXT,
  instructions TEXT,
  model TEXT,
  tool_profile TEXT,
  tools_allow TEXT NOT NULL DEFAULT ('[]')
    CONSTRAINT tools_allow_is_json_array CHECK (json_valid(tools_allow) AND json_type(tools_allow) = 'array'),
  tools_deny TEXT NOT NULL DEFAULT ('[]')
    CONSTRAINT tools_deny_is_json_array CHECK (json_valid(tools_deny) AND json_type(tools_deny) = 'array'),
  classification_ceiling TEXT NOT NULL DEFAULT ('restricted')
    CONSTRAINT classification_ceiling_is_known CHECK (classification_ceiling = 'public' OR classification_ceiling = 'internal' OR classification_ceiling = 'confidential' OR classification_ceiling = 'restricted'),
  is_main INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT is_main_is_boolean CHECK (is_main IN (0, 1)),
  escalation_marker TEXT
    CONSTRAINT escalation_marker_is_trimmed CHECK (escalation_marker <> '' AND escalation_marker = trim(escalation_marker, char(32, 9, 10, 13))),
  reset_idle_minutes INTEGER
    CONSTRAINT reset_idle_minutes_is_positive CHECK (reset_idle_minutes > 0)
    CONSTRAINT reset_idle_minutes_fits CHECK (reset_idle_minutes BETWEEN -2147483648 AND 2147483647),
  reset_daily_hour INTEGER
    CONSTRAINT reset_daily_hour_is_an_hour CHECK (reset_daily_hour BETWEEN 0 AND 23)
    CONSTRAINT reset_daily_hour_fits CHECK (reset_daily_hour BETWEEN -2147483648 AND 2147483647),
  reset_time_zone TEXT NOT NULL DEFAULT ('UTC'),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX agent_groups_slug ON agent_groups (slug);

CREATE UNIQUE INDEX agent_groups_one_main ON agent_groups (is_main) WHERE is_main;

CREATE TABLE agent_links (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  from_agent_group_id TEXT NOT NULL REFERENCES agent_groups (id) ON DELETE CASCADE,
  to_agent_group_id TEXT NOT NULL REFERENCES agent_groups (id) ON DELETE CASCADE,
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id),
  CONSTRAINT joins_two_agents CHECK (from_agent_group_id <> to_agent_group_id)
) STRICT;

CREATE UNIQUE INDEX agent_links_pair ON agent_links (from_agent_group_id, to_agent_group_id);

CREATE TABLE channel_accounts (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT NOT NULL DEFAULT ('default')
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = trim(account, char(32, 9, 10, 13))),
  name TEXT,
  classification TEXT
    CONSTRAINT classification_is_known CHECK (classification = 'public' OR classification = 'internal' OR classification = 'confidential' OR classification = 'restricted'),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX channel_accounts_address ON channel_accounts (channel_type, account);

CREATE TABLE messaging_groups (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT NOT NULL DEFAULT ('default')
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = trim(account, char(32, 9, 10, 13))),
  platform_id TEXT NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = trim(platform_id, char(32, 9, 10, 13)))
    CONSTRAINT platform_id_has_no_prefix CHECK (lower(substr(platform_id, 1, length(channel_type) + 1)) <> channel_type || ':' AND channel_type || lower(substr(platform_id, 1, 3)) NOT IN ('telegramtg:', 'whatsappwa:')),
  name TEXT,
  is_group INTEGER
    CONSTRAINT is_group_is_boolean CHECK (is_group IN (0, 1)),
  sender_policy TEXT
    CONSTRAINT sender_policy_is_known CHECK (sender_policy = 'strict' OR sender_policy = 'request-approval' OR sender_policy = 'public'),
  classification TEXT
    CONSTRAINT classification_is_known CHECK (classification = 'public' OR classification = 'internal' OR classification = 'confidential' OR classification = 'restricted'),
  listen_only INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT listen_only_is_boolean CHECK (listen_only IN (0, 1)),
  blocked INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT blocked_is_boolean CHECK (blocked IN (0, 1)),
  paused INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT paused_is_boolean CHECK (paused IN (0, 1)),
  paused_until INTEGER,
  pause_reason TEXT,
  sender_wakes_per_minute INTEGER
    CONSTRAINT sender_wakes_per_minute_is_positive CHECK (sender_wakes_per_minute > 0)
    CONSTRAINT sender_wakes_per_minute_fits CHECK (sender_wakes_per_minute BETWEEN -2147483648 AND 2147483647),
  chat_wakes_per_minute INTEGER
    CONSTRAINT chat_wakes_per_minute_is_positive CHECK (chat_wakes_per_minute > 0)
    CONSTRAINT chat_wakes_per_minute_fits CHECK (chat_wakes_per_minute BETWEEN -2147483648 AND 2147483647),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX messaging_groups_address ON messaging_groups (channel_type, account, platform_id);

CREATE TABLE chat_aliases (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  messaging_group_id TEXT NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT NOT NULL DEFAULT ('default')
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = trim(account, char(32, 9, 10, 13))),
  platform_id TEXT NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = trim(platform_id, char(32, 9, 10, 13)))
    CONSTRAINT platform_id_has_no_prefix CHECK (lower(substr(platform_id, 1, length(channel_type) + 1)) <> channel_type || ':' AND channel_type || lower(substr(platform_id, 1, 3)) NOT IN ('telegramtg:', 'whatsappwa:')),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX chat_aliases_address ON chat_aliases (channel_type, account, platform_id);

CREATE INDEX chat_aliases_by_chat ON chat_aliases (messaging_group_id);

CREATE TABLE chat_senders (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  messaging_group_id TEXT NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  platform_id TEXT NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = trim(platform_id, char(32, 9, 10, 13))),
  standing TEXT NOT NULL
    CONSTRAINT standing_is_known CHECK (standing = 'admitted' OR standing = 'blocked'),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX chat_senders_sender ON chat_senders (messaging_group_id, channel_type, platform_id);

CREATE TABLE messaging_group_agents (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  agent_group_id TEXT NOT NULL REFERENCES agent_groups (id),
  messaging_group_id TEXT NOT NULL REFERENCES messaging_groups (id),
  session_mode TEXT NOT NULL DEFAULT ('shared')
    CONSTRAINT session_mode_is_known CHECK (session_mode = 'shared' OR session_mode = 'agent-shared' OR session_mode = 'per-thread' OR session_mode = 'per-person'),
  session_name TEXT
    CONSTRAINT session_name_is_trimmed CHECK (session_name <> '' AND session_name = trim(session_name, char(32, 9, 10, 13))),
  trigger_rules TEXT NOT NULL DEFAULT ('{}'),
  priority INTEGER NOT NULL DEFAULT (0)
    CONSTRAINT priority_fits CHECK (priority BETWEEN -2147483648 AND 2147483647),
  fallthrough INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT fallthrough_is_boolean CHECK (fallthrough IN (0, 1)),
  enabled INTEGER NOT NULL DEFAULT (TRUE)
    CONSTRAINT enabled_is_boolean CHECK (enabled IN (0, 1)),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX messaging_group_agents_pair ON messaging_group_agents (messaging_group_id, agent_group_id);

CREATE INDEX messaging_group_agents_by_agent ON messaging_group_agents (agent_group_id);

CREATE TABLE routing_rules (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  agent_group_id TEXT NOT NULL REFERENCES agent_groups (id),
  channel_type TEXT
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT
    CONSTRAINT account_is_trimmed CHECK (account <> '' AND account = trim(account, char(32, 9, 10, 13))),
  space TEXT
    CONSTRAINT space_is_trimmed CHECK (space <> '' AND space = trim(space, char(32, 9, 10, 13))),
  sender_role TEXT
    CONSTRAINT sender_role_is_trimmed CHECK (sender_role <> '' AND sender_role = trim(sender_role, char(32, 9, 10, 13))),
  sender TEXT
    CONSTRAINT sender_is_trimmed CHECK (sender <> '' AND sender = trim(sender, char(32, 9, 10, 13)))
    CONSTRAINT sender_is_an_address CHECK (sender LIKE '_%:_%'),
  is_group INTEGER
    CONSTRAINT is_group_is_boolean CHECK (is_group IN (0, 1)),
  priority INTEGER NOT NULL DEFAULT (0)
    CONSTRAINT priority_fits CHECK (priority BETWEEN -2147483648 AND 2147483647),
  session_mode TEXT NOT NULL DEFAULT ('shared')
    CONSTRAINT session_mode_is_known CHECK (session_mode = 'shared' OR session_mode = 'agent-shared' OR session_mode = 'per-thread' OR session_mode = 'per-person'),
  session_name TEXT
    CONSTRAINT session_name_is_trimmed CHECK (session_name <> '' AND session_name = trim(session_name, char(32, 9, 10, 13))),
  trigger_rules TEXT NOT NULL DEFAULT ('{}'),
  sender_policy TEXT NOT NULL DEFAULT ('request-approval')
    CONSTRAINT sender_policy_is_known CHECK (sender_policy = 'strict' OR sender_policy = 'request-approval' OR sender_policy = 'public'),
  enabled INTEGER NOT NULL DEFAULT (TRUE)
    CONSTRAINT enabled_is_boolean CHECK (enabled IN (0, 1)),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE INDEX routing_rules_by_agent ON routing_rules (agent_group_id);

CREATE TABLE people (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  name TEXT,
  blocked INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT blocked_is_boolean CHECK (blocked IN (0, 1)),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE TABLE identities (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  platform_id TEXT NOT NULL
    CONSTRAINT platform_id_is_trimmed CHECK (platform_id <> '' AND platform_id = trim(platform_id, char(32, 9, 10, 13))),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX identities_address ON identities (channel_type, platform_id);

CREATE INDEX identities_by_person ON identities (person_id);

CREATE TABLE person_roles (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
  agent_group_id TEXT REFERENCES agent_groups (id) ON DELETE CASCADE,
  role TEXT NOT NULL DEFAULT ('member')
    CONSTRAINT role_is_known CHECK (role = 'owner' OR role = 'admin' OR role = 'member'),
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX person_roles_with_agent ON person_roles (person_id, agent_group_id, role);

CREATE UNIQUE INDEX person_roles_global ON person_roles (person_id, role) WHERE agent_group_id IS NULL;

CREATE TABLE tokens (
  id TEXT NOT NULL DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6))))
    CONSTRAINT id_spelling CHECK (id GLOB '[0-9a-f]*' AND id NOT GLOB '*[^0-9a-f-]*')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  name TEXT NOT NULL,
  role TEXT NOT NULL
    CONSTRAINT role_is_known CHECK (role = 'admin' OR role = 'viewer' OR role = 'channel' OR role = 'agent'),
  agent_group_id TEXT REFERENCES agent_groups (id) ON DELETE CASCADE,
  channel_type TEXT
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  secret_hash TEXT NOT NULL,
  version INTEGER NOT NULL DEFAULT (1),
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  updated_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
  PRIMARY KEY (id),
  CONSTRAINT agent_token_names_its_agent CHECK ((role = 'agent') = (agent_group_id IS NOT NULL)),
  CONSTRAINT channel_token_names_its_platform CHECK ((role = 'channel') = (channel_type IS NOT NULL))
) STRICT;

CREATE UNIQUE INDEX tokens_secret ON tokens (secret_hash);

CREATE TABLE id_counter (
  id INTEGER NOT NULL DEFAULT (1)
    CONSTRAINT id_is_one CHECK (id = 1)
    CONSTRAINT id_fits CHECK (id BETWEEN -2147483648 AND 2147483647),
  last_id INTEGER NOT NULL,
  PRIMARY KEY (id)
) STRICT;

CREATE TABLE sessions (
  id INTEGER NOT NULL,
  agent_group_id TEXT NOT NULL REFERENCES agent_groups (id),
  session_key TEXT NOT NULL,
  mode TEXT NOT NULL DEFAULT ('shared')
    CONSTRAINT mode_is_known CHECK (mode = 'shared' OR mode = 'agent-shared' OR mode = 'per-thread' OR mode = 'per-person'),
  status TEXT NOT NULL
    CONSTRAINT status_is_known CHECK (status = 'active' OR status = 'closed'),
  messaging_group_id TEXT REFERENCES messaging_groups (id),
  label TEXT,
  taint TEXT NOT NULL
    CONSTRAINT taint_is_known CHECK (taint = 'public' OR taint = 'internal' OR taint = 'confidential' OR taint = 'restricted'),
  heard_stranger INTEGER NOT NULL
    CONSTRAINT heard_stranger_is_boolean CHECK (heard_stranger IN (0, 1)),
  last_seq INTEGER NOT NULL,
  last_wake_seq INTEGER NOT NULL,
  done_seq INTEGER NOT NULL,
  ready_at INTEGER,
  turn_id INTEGER,
  failures INTEGER NOT NULL
    CONSTRAINT failures_fits CHECK (failures BETWEEN -2147483648 AND 2147483647),
  waiting_era INTEGER NOT NULL
    CONSTRAINT waiting_era_fits CHECK (waiting_era BETWEEN -2147483648 AND 2147483647),
  last_era INTEGER NOT NULL
    CONSTRAINT last_era_fits CHECK (last_era BETWEEN -2147483648 AND 2147483647),
  created_at INTEGER NOT NULL,
  last_message_at INTEGER NOT NULL,
  closed_at INTEGER,
  erased_at INTEGER,
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX sessions_one_active ON sessions (session_key, agent_group_id) WHERE status = 'active';

CREATE INDEX sessions_ready ON sessions (agent_group_id, ready_at, id) WHERE ready_at IS NOT NULL;

CREATE INDEX sessions_erased ON sessions (agent_group_id, erased_at) WHERE erased_at IS NOT NULL;

CREATE INDEX sessions_closed ON sessions (id) WHERE status = 'closed';

CREATE INDEX sessions_by_agent ON sessions (agent_group_id, id);

CREATE INDEX sessions_by_chat ON sessions (messaging_group_id, id);

CREATE INDEX sessions_by_person ON sessions (label) WHERE mode = 'per-person' AND status = 'active';

CREATE TABLE session_states (
  session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  state TEXT NOT NULL,
  PRIMARY KEY (session_id)
) STRICT;

CREATE TABLE approvals (
  id INTEGER NOT NULL,
  messaging_group_id TEXT NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT NOT NULL,
  sender TEXT NOT NULL,
  sender_name TEXT,
  created_at INTEGER NOT NULL,
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX approvals_sender ON approvals (messaging_group_id, channel_type, sender);

CREATE TABLE messages (
  id INTEGER NOT NULL,
  kind TEXT NOT NULL
    CONSTRAINT kind_is_known CHECK (kind = 'chat' OR kind = 'operator' OR kind = 'notice' OR kind = 'agent-question' OR kind = 'agent-answer' OR kind = 'schedule'),
  outcome TEXT NOT NULL
    CONSTRAINT outcome_is_known CHECK (outcome = 'delivered' OR outcome = 'held' OR outcome = 'dropped'),
  reason TEXT
    CONSTRAINT reason_is_known CHECK (reason = 'no-route' OR reason = 'blocked' OR reason = 'not-taken'),
  messaging_group_id TEXT,
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  platform_id TEXT NOT NULL,
  thread_id TEXT,
  thread_root TEXT,
  external_id TEXT,
  sender TEXT,
  sender_name TEXT,
  sender_roles TEXT,
  space TEXT,
  text TEXT,
  attachments TEXT,
  metadata TEXT,
  is_mention INTEGER NOT NULL
    CONSTRAINT is_mention_is_boolean CHECK (is_mention IN (0, 1)),
  is_group INTEGER
    CONSTRAINT is_group_is_boolean CHECK (is_group IN (0, 1)),
  is_bot INTEGER NOT NULL
    CONSTRAINT is_bot_is_boolean CHECK (is_bot IN (0, 1)),
  context_only INTEGER NOT NULL
    CONSTRAINT context_only_is_boolean CHECK (context_only IN (0, 1)),
  sent_at INTEGER NOT NULL,
  received_at INTEGER NOT NULL,
  fingerprint INTEGER,
  decisions TEXT NOT NULL,
  approval_id INTEGER,
  from_session_id INTEGER,
  from_turn_id INTEGER,
  cause_id INTEGER,
  hops INTEGER NOT NULL
    CONSTRAINT hops_fits CHECK (hops BETWEEN -2147483648 AND 2147483647),
  PRIMARY KEY (id),
  CONSTRAINT dropped_keeps_no_text CHECK (outcome <> 'dropped' OR text IS NULL)
) STRICT;

CREATE UNIQUE INDEX messages_once ON messages (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE INDEX messages_by_chat ON messages ((id / 16384), platform_id, id);

CREATE INDEX messages_undelivered ON messages (outcome, id) WHERE outcome <> 'delivered';

CREATE INDEX messages_held ON messages (approval_id, id) WHERE approval_id IS NOT NULL;

CREATE TABLE deliveries (
  era INTEGER NOT NULL
    CONSTRAINT era_fits CHECK (era BETWEEN -2147483648 AND 2147483647),
  session_id INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  message_id INTEGER NOT NULL,
  wake INTEGER NOT NULL
    CONSTRAINT wake_is_boolean CHECK (wake IN (0, 1)),
  origin INTEGER NOT NULL,
  PRIMARY KEY (era, session_id, seq)
) STRICT, WITHOUT ROWID;

CREATE INDEX deliveries_by_message ON deliveries (message_id);

CREATE TABLE turns (
  id INTEGER NOT NULL,
  session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  first_seq INTEGER NOT NULL,
  context_seq INTEGER NOT NULL,
  last_seq INTEGER NOT NULL,
  message_id INTEGER NOT NULL,
  first_era INTEGER NOT NULL
    CONSTRAINT first_era_fits CHECK (first_era BETWEEN -2147483648 AND 2147483647),
  attempt INTEGER NOT NULL
    CONSTRAINT attempt_fits CHECK (attempt BETWEEN -2147483648 AND 2147483647),
  status TEXT NOT NULL
    CONSTRAINT status_is_known CHECK (status = 'leased' OR status = 'completed' OR status = 'failed' OR status = 'dead' OR status = 'retried' OR status = 'discarded'),
  claimed_at INTEGER NOT NULL,
  lease_until INTEGER NOT NULL,
  finished_at INTEGER,
  error TEXT,
  exit_code INTEGER
    CONSTRAINT exit_code_fits CHECK (exit_code BETWEEN -2147483648 AND 2147483647),
  log TEXT,
  PRIMARY KEY (id)
) STRICT;

CREATE UNIQUE INDEX turns_one_lease ON turns (session_id) WHERE status = 'leased';

CREATE INDEX turns_by_session ON turns (session_id, id);

CREATE INDEX turns_dead ON turns (id) WHERE status = 'dead';

CREATE TABLE outbox (
  id INTEGER NOT NULL,
  session_id INTEGER REFERENCES sessions (id) ON DELETE CASCADE,
  turn_id INTEGER,
  completes_turn INTEGER NOT NULL
    CONSTRAINT completes_turn_is_boolean CHECK (completes_turn IN (0, 1)),
  after_seq INTEGER NOT NULL,
  in_reply_to INTEGER,
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  platform_id TEXT NOT NULL,
  thread_id TEXT,
  lane TEXT NOT NULL,
  text TEXT NOT NULL,
  taint TEXT NOT NULL
    CONSTRAINT taint_is_known CHECK (taint = 'public' OR taint = 'internal' OR taint = 'confidential' OR taint = 'restricted'),
  passes_pause INTEGER NOT NULL
    CONSTRAINT passes_pause_is_boolean CHECK (passes_pause IN (0, 1)),
  passes_listen_only INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT passes_listen_only_is_boolean CHECK (passes_listen_only IN (0, 1)),
  passes_write_down INTEGER NOT NULL DEFAULT (FALSE)
    CONSTRAINT passes_write_down_is_boolean CHECK (passes_write_down IN (0, 1)),
  status TEXT NOT NULL
    CONSTRAINT status_is_known CHECK (status = 'pending' OR status = 'sent' OR status = 'failed' OR status = 'blocked' OR status = 'discarded'),
  block_reason TEXT
    CONSTRAINT block_reason_is_known CHECK (block_reason = 'not-permitted' OR block_reason = 'listen-only' OR block_reason = 'paused' OR block_reason = 'write-down' OR block_reason = 'above-ceiling' OR block_reason = 'hop-limit'),
  ready_at INTEGER,
  attempts INTEGER NOT NULL
    CONSTRAINT attempts_fits CHECK (attempts BETWEEN -2147483648 AND 2147483647),
  parts_sent INTEGER NOT NULL
    CONSTRAINT parts_sent_fits CHECK (parts_sent BETWEEN -2147483648 AND 2147483647),
  error TEXT,
  external_id TEXT,
  created_at INTEGER NOT NULL,
  finished_at INTEGER,
  PRIMARY KEY (id),
  CONSTRAINT only_pending_is_ready CHECK (ready_at IS NULL OR status = 'pending')
) STRICT;

CREATE UNIQUE INDEX outbox_one_head ON outbox (lane) WHERE ready_at IS NOT NULL;

CREATE INDEX outbox_ready ON outbox (channel_type, ready_at, id) WHERE ready_at IS NOT NULL;

CREATE INDEX outbox_ready_by_account ON outbox (channel_type, account, ready_at, id) WHERE ready_at IS NOT NULL;

CREATE INDEX outbox_queued ON outbox (lane, id) WHERE status = 'pending';

CREATE INDEX outbox_stuck ON outbox (id) WHERE status IN ('failed', 'blocked');

CREATE INDEX outbox_by_session ON outbox (session_id, after_seq, id);

CREATE TABLE schedules (
  id INTEGER NOT NULL,
  agent_group_id TEXT NOT NULL,
  session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  session_key TEXT NOT NULL,
  messaging_group_id TEXT NOT NULL REFERENCES messaging_groups (id) ON DELETE CASCADE,
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  platform_id TEXT NOT NULL,
  thread_id TEXT,
  heard_chat INTEGER NOT NULL
    CONSTRAINT heard_chat_is_boolean CHECK (heard_chat IN (0, 1)),
  prompt TEXT NOT NULL,
  cause_id INTEGER,
  from_turn_id INTEGER,
  taint TEXT NOT NULL
    CONSTRAINT taint_is_known CHECK (taint = 'public' OR taint = 'internal' OR taint = 'confidential' OR taint = 'restricted'),
  heard_stranger INTEGER NOT NULL
    CONSTRAINT heard_stranger_is_boolean CHECK (heard_stranger IN (0, 1)),
  kind TEXT NOT NULL
    CONSTRAINT kind_is_known CHECK (kind = 'once' OR kind = 'interval' OR kind = 'cron'),
  value TEXT NOT NULL,
  time_zone TEXT NOT NULL,
  status TEXT NOT NULL
    CONSTRAINT status_is_known CHECK (status = 'active' OR status = 'paused' OR status = 'done'),
  error TEXT,
  next_run_at INTEGER,
  last_run_at INTEGER,
  runs INTEGER NOT NULL,
  last_seq INTEGER NOT NULL,
  backlog INTEGER NOT NULL
    CONSTRAINT backlog_fits CHECK (backlog BETWEEN -2147483648 AND 2147483647),
  created_at INTEGER NOT NULL,
  PRIMARY KEY (id)
) STRICT;

CREATE INDEX schedules_due ON schedules (next_run_at) WHERE status = 'active';

CREATE INDEX schedules_by_key ON schedules (agent_group_id, session_key);

CREATE INDEX schedules_by_session ON schedules (session_id);

CREATE INDEX schedules_by_chat ON schedules (messaging_group_id);

CREATE INDEX schedules_by_cause ON schedules (cause_id);

CREATE INDEX schedules_by_turn ON schedules (from_turn_id);

CREATE TABLE routing_marks (
  mark_key TEXT NOT NULL,
  hits INTEGER NOT NULL
    CONSTRAINT hits_fits CHECK (hits BETWEEN -2147483648 AND 2147483647),
  marked_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (mark_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE activity_samples (
  started_at INTEGER NOT NULL,
  delivered INTEGER NOT NULL,
  held INTEGER NOT NULL,
  dropped INTEGER NOT NULL,
  waiting_turns INTEGER NOT NULL,
  longest_wait INTEGER NOT NULL,
  last_message_id INTEGER NOT NULL,
  PRIMARY KEY (started_at)
) STRICT;

CREATE TABLE connectors (
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT NOT NULL,
  holder TEXT NOT NULL,
  lease_until INTEGER NOT NULL,
  state TEXT NOT NULL
    CONSTRAINT state_is_known CHECK (state = 'connecting' OR state = 'connected' OR state = 'failing' OR state = 'stopped'),
  bot_id TEXT,
  bot_other_id TEXT,
  bot_name TEXT,
  place TEXT,
  last_error TEXT,
  last_error_at INTEGER,
  PRIMARY KEY (channel_type, account)
) STRICT, WITHOUT ROWID;

CREATE TABLE pairing_codes (
  channel_type TEXT NOT NULL
    CONSTRAINT channel_type_spelling CHECK (channel_type GLOB '[a-z]*' AND channel_type NOT GLOB '*[^a-z0-9_-]*')
    CONSTRAINT channel_type_is_canonical CHECK (channel_type NOT IN ('tg', 'wa')),
  account TEXT NOT NULL,
  agent_group_id TEXT NOT NULL REFERENCES agent_groups (id) ON DELETE CASCADE,
  code_hash TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  wrong_guesses TEXT NOT NULL DEFAULT ('[]')
    CONSTRAINT wrong_guesses_is_json_array CHECK (json_valid(wrong_guesses) AND json_type(wrong_guesses) = 'array'),
  redeemed_by TEXT,
  PRIMARY KEY (channel_type, account)
) STRICT, WITHOUT ROWID;
