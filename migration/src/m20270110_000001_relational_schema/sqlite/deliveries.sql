-- SQLite cannot change a primary key in place. Renaming the table would rewrite users' views of it.
CREATE TABLE deliveries_copy AS SELECT session_id, seq, message_id, wake, origin FROM deliveries;
DROP TABLE deliveries;

CREATE TABLE deliveries (
  session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  message_id INTEGER NOT NULL REFERENCES messages (id) ON DELETE CASCADE,
  wake INTEGER NOT NULL CONSTRAINT wake_is_boolean CHECK (wake IN (0, 1)),
  origin INTEGER NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT, WITHOUT ROWID;

INSERT INTO deliveries
SELECT * FROM deliveries_copy
WHERE session_id IN (SELECT id FROM sessions) AND message_id IN (SELECT id FROM messages)
ORDER BY session_id, seq;
DROP TABLE deliveries_copy;

CREATE INDEX deliveries_by_message ON deliveries (message_id);

-- As `messages_delete`, this cascades for the sqlite3 shell, which leaves foreign keys off.
DROP TRIGGER sessions_delete;
CREATE TRIGGER sessions_delete AFTER DELETE ON sessions BEGIN
  DELETE FROM deliveries WHERE session_id = OLD.id;
END;
