CREATE TABLE pending_deletions (
  row_id TEXT NOT NULL PRIMARY KEY,
  table_name TEXT NOT NULL
) STRICT, WITHOUT ROWID;

ALTER TABLE id_counter ADD COLUMN last_commit_at INTEGER NOT NULL DEFAULT 0;

ALTER TABLE deliveries ADD COLUMN content_bytes INTEGER NOT NULL DEFAULT 0;
-- Short messages cannot make a turn too large, so they keep the default.
UPDATE deliveries SET content_bytes = length(CAST(m.text AS BLOB))
FROM messages m WHERE m.id = deliveries.message_id AND length(CAST(m.text AS BLOB)) > 4096;

INSERT INTO schema_comments VALUES
  ('pending_deletions', '', 'Deleted agents and chats whose rows stay, renamed, until their history has been removed.'),
  ('pending_deletions', 'row_id', 'The id of the agent or the chat.'),
  ('pending_deletions', 'table_name', 'agent_groups or messaging_groups.'),
  ('deliveries', 'content_bytes', 'The size of the message in a response, which limits the size of a turn.'),
  ('id_counter', 'last_commit_at', 'The time of the last write. A clock that reads earlier has stepped backward.');
