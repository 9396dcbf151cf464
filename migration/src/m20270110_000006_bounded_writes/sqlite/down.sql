DROP TABLE pending_deletions;
ALTER TABLE id_counter DROP COLUMN last_commit_at;
ALTER TABLE deliveries DROP COLUMN content_bytes;
DELETE FROM schema_comments
WHERE table_name = 'pending_deletions' OR column_name IN ('last_commit_at', 'content_bytes');
