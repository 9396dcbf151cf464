-- One document covers 64 consecutive ids. The server fills the index in the background, so nothing
-- here runs when a message is inserted.
CREATE TABLE message_search_blocks (
  block INTEGER NOT NULL PRIMARY KEY,
  version INTEGER NOT NULL DEFAULT 1,
  indexed_version INTEGER NOT NULL DEFAULT 0,
  min_received_at INTEGER,
  max_received_at INTEGER
) STRICT;
CREATE INDEX message_search_blocks_stale ON message_search_blocks (block) WHERE indexed_version < version;

CREATE VIRTUAL TABLE message_search_terms USING fts5 (terms, tokenize = 'ascii', detail = 'none', columnsize = 0);

CREATE TRIGGER messages_search_update
AFTER UPDATE OF channel_type, platform_id, thread_id, external_id, sender, sender_name, text, received_at, decisions ON messages BEGIN
  UPDATE message_search_blocks SET version = version + 1 WHERE block = OLD.id / 64;
END;
CREATE TRIGGER messages_search_delete AFTER DELETE ON messages BEGIN
  UPDATE message_search_blocks SET version = version + 1 WHERE block = OLD.id / 64;
END;
