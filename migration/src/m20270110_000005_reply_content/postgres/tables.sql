ALTER TABLE messaging_groups ADD COLUMN streaming BOOLEAN NOT NULL DEFAULT TRUE;
ALTER TABLE messages ADD COLUMN subthread_id TEXT COLLATE "C";
ALTER TABLE messages ADD COLUMN quotations TEXT COLLATE "C";
ALTER TABLE inbound_messages ADD COLUMN subthread_id TEXT COLLATE "C";
ALTER TABLE inbound_messages ADD COLUMN quotations TEXT COLLATE "C";
ALTER TABLE turns ADD COLUMN has_draft BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE outbox ADD COLUMN subthread_id TEXT COLLATE "C";
ALTER TABLE outbox ADD COLUMN file_id BIGINT;
ALTER TABLE outbox ADD COLUMN has_draft BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX messages_with_quotations ON messages (id) WHERE quotations IS NOT NULL;
CREATE INDEX outbox_by_external_id ON outbox (external_id, platform_id) WHERE external_id IS NOT NULL;
CREATE INDEX outbox_by_file ON outbox (file_id) WHERE file_id IS NOT NULL;

CREATE TABLE outbox_parts (
  outbound_id BIGINT NOT NULL REFERENCES outbox (id) ON DELETE CASCADE,
  external_id TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (outbound_id, external_id)
);
CREATE INDEX outbox_parts_by_external_id ON outbox_parts (external_id);

-- `content` is last, so that reading the other columns does not read it.
CREATE TABLE files (
  id BIGINT NOT NULL PRIMARY KEY,
  session_id BIGINT REFERENCES sessions (id) ON DELETE CASCADE,
  turn_id BIGINT,
  name TEXT COLLATE "C" NOT NULL,
  mime_type TEXT COLLATE "C" NOT NULL,
  byte_count BIGINT NOT NULL,
  sha256 TEXT COLLATE "C" NOT NULL,
  created_at BIGINT NOT NULL,
  content BYTEA NOT NULL
);
CREATE INDEX files_by_session ON files (session_id);
CREATE INDEX files_by_turn ON files (turn_id);

CREATE TABLE drafts (
  id BIGINT NOT NULL PRIMARY KEY,
  session_id BIGINT NOT NULL,
  turn_id BIGINT,
  reply_id BIGINT,
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  platform_id TEXT COLLATE "C" NOT NULL,
  thread_id TEXT COLLATE "C",
  subthread_id TEXT COLLATE "C",
  in_reply_to BIGINT,
  ordering_key TEXT COLLATE "C" NOT NULL,
  taint TEXT COLLATE "C" NOT NULL
    CONSTRAINT taint_is_known CHECK (taint IN ('public', 'internal', 'confidential', 'restricted')),
  is_changed BOOLEAN NOT NULL,
  is_leased BOOLEAN NOT NULL,
  ready_at BIGINT NOT NULL,
  attempts INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  external_id TEXT COLLATE "C",
  created_at BIGINT NOT NULL,
  text TEXT COLLATE "C"
);
CREATE UNIQUE INDEX drafts_by_turn ON drafts (turn_id);
CREATE UNIQUE INDEX drafts_by_reply ON drafts (reply_id);
CREATE INDEX drafts_ready ON drafts (channel_type, ready_at);

-- The search index covers forwarded texts.
CREATE TRIGGER messages_search_quotations AFTER UPDATE OF quotations ON messages
FOR EACH ROW EXECUTE FUNCTION patchbay_invalidate_search_block();
