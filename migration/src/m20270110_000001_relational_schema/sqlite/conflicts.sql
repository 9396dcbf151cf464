-- `deliveries` is rebuilt, which would drop whatever a user has added to it. SQLite itself rejects
-- the removal of a column that a view, an index or a trigger uses, and names that object.
SELECT 'column deliveries.' || name FROM pragma_table_xinfo('deliveries')
WHERE name NOT IN ('era', 'session_id', 'seq', 'message_id', 'wake', 'origin')
UNION ALL
SELECT type || ' ' || name FROM sqlite_schema
WHERE tbl_name = 'deliveries' COLLATE NOCASE AND sql IS NOT NULL
  AND name NOT IN ('deliveries', 'deliveries_by_message', 'deliveries_insert', 'deliveries_update')
UNION ALL
SELECT DISTINCT 'the foreign key from ' || t.name || ' to deliveries'
FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
WHERE t.type = 'table' AND k."table" = 'deliveries' COLLATE NOCASE;
