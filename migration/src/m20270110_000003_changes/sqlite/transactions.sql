CREATE TABLE audit_transactions (
  first_revision INTEGER NOT NULL PRIMARY KEY,
  reverted_from INTEGER,
  reverted_to INTEGER
) STRICT;

-- SQLite has no transaction id. The server sets `actor` at the start of each of its edits.
CREATE TRIGGER topology_revision_begin_edit AFTER UPDATE OF actor ON topology_revision
WHEN NEW.actor IS NOT NULL BEGIN
  INSERT OR IGNORE INTO audit_transactions (first_revision) VALUES (NEW.revision + 1);
END;

-- For any other writer, the entries of one statement have the same `changed_at`.
CREATE TRIGGER audit_log_begin_statement AFTER INSERT ON audit_log
WHEN (SELECT actor FROM topology_revision) IS NULL AND NOT coalesce((
  SELECT actor = NEW.actor AND changed_at = NEW.changed_at FROM audit_log
  WHERE revision < NEW.revision ORDER BY revision DESC LIMIT 1), FALSE)
BEGIN
  INSERT INTO audit_transactions (first_revision) SELECT NEW.revision
  WHERE NOT EXISTS (SELECT 1 FROM audit_transactions WHERE first_revision = NEW.revision);
END;
