DROP INDEX messages_by_chat;
CREATE INDEX messages_by_chat ON messages (platform_id, id);

-- With `external_id` first, the index also leads from an edit to the message that it changes.
DROP INDEX messages_once;
CREATE UNIQUE INDEX messages_once ON messages (external_id, fingerprint) WHERE fingerprint IS NOT NULL;

-- The isolation report reads the deleted chats and wirings.
CREATE INDEX audit_log_deletions ON audit_log (table_name) WHERE new_row IS NULL;
