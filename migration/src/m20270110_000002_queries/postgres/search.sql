-- One document covers 64 consecutive ids. The server fills the index in the background, so nothing
-- here runs when a message is inserted.
CREATE TABLE message_search_blocks (
  block BIGINT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 1,
  indexed_version BIGINT NOT NULL DEFAULT 0,
  min_received_at BIGINT,
  max_received_at BIGINT
);
CREATE INDEX message_search_blocks_stale ON message_search_blocks (block) WHERE indexed_version < version;

CREATE TABLE message_search_terms (
  block BIGINT NOT NULL PRIMARY KEY,
  terms TSVECTOR NOT NULL
);
-- Flushing a pending list would hold the write lock for too long.
CREATE INDEX message_search_terms_by_term ON message_search_terms USING GIN (terms) WITH (fastupdate = off);

-- It runs with its owner's privileges, so a role that may change messages needs no further grant.
CREATE FUNCTION patchbay_invalidate_search_block() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
  UPDATE message_search_blocks SET version = version + 1 WHERE block = OLD.id / 64;
  RETURN NULL;
END $$;
DO $$ BEGIN
  EXECUTE format('ALTER FUNCTION patchbay_invalidate_search_block SET search_path = %I, pg_temp', current_schema());
END $$;
CREATE TRIGGER messages_search_update
AFTER UPDATE OF channel_type, platform_id, thread_id, external_id, sender, sender_name, text, received_at, decisions ON messages
FOR EACH ROW EXECUTE FUNCTION patchbay_invalidate_search_block();
CREATE TRIGGER messages_search_delete AFTER DELETE ON messages
FOR EACH ROW EXECUTE FUNCTION patchbay_invalidate_search_block();
