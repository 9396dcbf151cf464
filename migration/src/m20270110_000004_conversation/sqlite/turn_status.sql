-- SQLite's documented way to relax a CHECK. Unlike a rebuild, it keeps users' own columns and
-- indexes. The ALTER TABLE of the next step makes other connections reload the schema.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql,
  'status = ''retried'' OR status = ''discarded'')',
  'status = ''retried'' OR status = ''discarded'' OR status = ''cancelled'')')
WHERE type = 'table' AND name = 'turns';
PRAGMA writable_schema = RESET;
