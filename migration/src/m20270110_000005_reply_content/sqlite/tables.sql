ALTER TABLE messaging_groups ADD COLUMN streaming INTEGER NOT NULL DEFAULT TRUE
    CONSTRAINT streaming_is_boolean CHECK (streaming IN (0, 1));
ALTER TABLE messages ADD COLUMN subthread_id TEXT;
ALTER TABLE messages ADD COLUMN quotations TEXT;
ALTER TABLE inbound_messages ADD COLUMN subthread_id TEXT;
ALTER TABLE inbound_messages ADD COLUMN quotations TEXT;
ALTER TABLE turns ADD COLUMN has_draft INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE outbox ADD COLUMN subthread_id TEXT;
ALTER TABLE outbox ADD COLUMN file_id INTEGER;
ALTER TABLE outbox ADD COLUMN has_draft INTEGER NOT NULL DEFAULT FALSE;

CREATE INDEX messages_with_quotations ON messages (id) WHERE quotations IS NOT NULL;
CREATE INDEX outbox_by_external_id ON outbox (external_id, platform_id) WHERE external_id IS NOT NULL;
CREATE INDEX outbox_by_file ON outbox (file_id) WHERE file_id IS NOT NULL;

CREATE TABLE outbox_parts (
  outbound_id INTEGER NOT NULL REFERENCES outbox (id) ON DELETE CASCADE,
  external_id TEXT NOT NULL,
  PRIMARY KEY (outbound_id, external_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX outbox_parts_by_external_id ON outbox_parts (external_id);

-- `content` is last, so that reading the other columns does not read it.
CREATE TABLE files (
  id INTEGER NOT NULL PRIMARY KEY,
  session_id INTEGER REFERENCES sessions (id) ON DELETE CASCADE,
  turn_id INTEGER,
  name TEXT NOT NULL,
  mime_type TEXT NOT NULL,
  byte_count INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  content BLOB NOT NULL
) STRICT;
CREATE INDEX files_by_session ON files (session_id);
CREATE INDEX files_by_turn ON files (turn_id);

CREATE TABLE drafts (
  id INTEGER NOT NULL PRIMARY KEY,
  session_id INTEGER NOT NULL,
  turn_id INTEGER,
  reply_id INTEGER,
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  platform_id TEXT NOT NULL,
  thread_id TEXT,
  subthread_id TEXT,
  in_reply_to INTEGER,
  ordering_key TEXT NOT NULL,
  taint TEXT NOT NULL
    CONSTRAINT taint_is_known CHECK (taint IN ('public', 'internal', 'confidential', 'restricted')),
  is_changed INTEGER NOT NULL
    CONSTRAINT is_changed_is_boolean CHECK (is_changed IN (0, 1)),
  is_leased INTEGER NOT NULL
    CONSTRAINT is_leased_is_boolean CHECK (is_leased IN (0, 1)),
  ready_at INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  external_id TEXT,
  created_at INTEGER NOT NULL,
  text TEXT
) STRICT;
CREATE UNIQUE INDEX drafts_by_turn ON drafts (turn_id);
CREATE UNIQUE INDEX drafts_by_reply ON drafts (reply_id);
CREATE INDEX drafts_ready ON drafts (channel_type, ready_at);

-- The search index covers forwarded texts.
CREATE TRIGGER messages_search_quotations AFTER UPDATE OF quotations ON messages BEGIN
  UPDATE message_search_blocks SET version = version + 1 WHERE block = OLD.id / 64;
END;
