CREATE TABLE pending_deletions (
  row_id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  table_name TEXT COLLATE "C" NOT NULL
);

ALTER TABLE id_counter ADD COLUMN last_commit_at BIGINT NOT NULL DEFAULT 0;

ALTER TABLE deliveries ADD COLUMN content_bytes INTEGER NOT NULL DEFAULT 0;
-- Short messages cannot make a turn too large, so they keep the default.
UPDATE deliveries SET content_bytes = octet_length(m.text)
FROM messages m WHERE m.id = deliveries.message_id AND octet_length(m.text) > 4096;

COMMENT ON TABLE pending_deletions IS 'Deleted agents and chats whose rows stay, renamed, until their history has been removed.';
COMMENT ON COLUMN pending_deletions.row_id IS 'The id of the agent or the chat.';
COMMENT ON COLUMN pending_deletions.table_name IS 'agent_groups or messaging_groups.';
COMMENT ON COLUMN deliveries.content_bytes IS 'The size of the message in a response, which limits the size of a turn.';
COMMENT ON COLUMN id_counter.last_commit_at IS 'The time of the last write. A clock that reads earlier has stepped backward.';
