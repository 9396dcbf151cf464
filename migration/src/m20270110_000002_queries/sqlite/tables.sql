-- JSON and times are text here, so that an invalid value gives the row an error and does not abort
-- the application's transaction.
CREATE TABLE inbound_messages (
  id INTEGER NOT NULL PRIMARY KEY,
  chat TEXT NOT NULL,
  account TEXT,
  chat_name TEXT,
  thread_id TEXT,
  thread_root TEXT,
  external_id TEXT,
  sender TEXT,
  sender_name TEXT,
  sender_roles TEXT,
  space TEXT,
  text TEXT NOT NULL,
  attachments TEXT,
  metadata TEXT,
  is_mention INTEGER CONSTRAINT is_mention_is_boolean CHECK (is_mention IN (0, 1)),
  is_group INTEGER CONSTRAINT is_group_is_boolean CHECK (is_group IN (0, 1)),
  is_bot INTEGER CONSTRAINT is_bot_is_boolean CHECK (is_bot IN (0, 1)),
  context_only INTEGER CONSTRAINT context_only_is_boolean CHECK (context_only IN (0, 1)),
  sent_at TEXT,
  error TEXT,
  created_at INTEGER NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER))
) STRICT;
CREATE INDEX inbound_messages_pending ON inbound_messages (id) WHERE error IS NULL;

CREATE TABLE event_log (
  id INTEGER NOT NULL PRIMARY KEY,
  kind TEXT NOT NULL,
  row_id INTEGER NOT NULL,
  messaging_group_id TEXT,
  created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX event_log_by_kind ON event_log (kind, id);
CREATE INDEX event_log_by_message ON event_log (row_id) WHERE kind = 'message';

CREATE INDEX turns_by_time ON turns (claimed_at, id);
CREATE INDEX outbox_by_time ON outbox (created_at, id);
CREATE INDEX audit_log_by_time ON audit_log (changed_at, revision);
