DROP TABLE erased_messages;
DROP TABLE failed_events;
DROP TABLE connector_entries;
DROP INDEX audit_log_deletions;

DROP TABLE schema_comments;
DROP TRIGGER messaging_group_agents_json_insert;
DROP TRIGGER messaging_group_agents_json_update;
DROP TRIGGER routing_rules_json_insert;
DROP TRIGGER routing_rules_json_update;

DROP INDEX messages_once;
CREATE UNIQUE INDEX messages_once ON messages (fingerprint) WHERE fingerprint IS NOT NULL;
DROP INDEX messages_by_chat;
CREATE INDEX messages_by_chat ON messages ((id / 16384), platform_id, id);

ALTER TABLE topology_revision RENAME COLUMN moved_to_database TO moved_to;
ALTER TABLE routing_counters RENAME COLUMN started_at TO marked_at;
ALTER TABLE routing_counters RENAME COLUMN hit_count TO hits;
ALTER TABLE routing_counters RENAME COLUMN counter_key TO mark_key;
ALTER TABLE routing_counters RENAME TO routing_marks;
ALTER TABLE pairing_codes RENAME COLUMN failed_attempts TO wrong_guesses;
ALTER TABLE connectors RENAME COLUMN resume_state TO place;
ALTER TABLE outbox RENAME COLUMN bypass_write_down TO passes_write_down;
ALTER TABLE outbox RENAME COLUMN bypass_listen_only TO passes_listen_only;
ALTER TABLE outbox RENAME COLUMN bypass_pause TO passes_pause;
ALTER TABLE outbox RENAME COLUMN ordering_key TO lane;
ALTER TABLE deliveries RENAME COLUMN turn_group_hash TO origin;
ALTER TABLE schedules RENAME COLUMN received_from_chat TO heard_chat;
ALTER TABLE schedules RENAME COLUMN has_untrusted_sender TO heard_stranger;
ALTER TABLE sessions RENAME COLUMN has_untrusted_sender TO heard_stranger;
ALTER TABLE turns DROP COLUMN omitted_count;

ALTER TABLE sessions ADD COLUMN waiting_era INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN last_era INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN first_era INTEGER NOT NULL DEFAULT 0;
-- Format 1 looks for a session's deliveries from the era of its id to `last_era`.
UPDATE sessions SET waiting_era = id / 16384, last_era = id / 16384;
UPDATE turns SET first_era = session_id / 16384;

CREATE TABLE deliveries_copy AS SELECT session_id / 16384, session_id, seq, message_id, wake, origin FROM deliveries;
DROP TABLE deliveries;
CREATE TABLE deliveries (
  era INTEGER NOT NULL
    CONSTRAINT era_fits CHECK (era BETWEEN -2147483648 AND 2147483647),
  session_id INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  message_id INTEGER NOT NULL,
  wake INTEGER NOT NULL
    CONSTRAINT wake_is_boolean CHECK (wake IN (0, 1)),
  origin INTEGER NOT NULL,
  PRIMARY KEY (era, session_id, seq)
) STRICT, WITHOUT ROWID;
INSERT INTO deliveries SELECT * FROM deliveries_copy;
DROP TABLE deliveries_copy;
CREATE INDEX deliveries_by_message ON deliveries (message_id);

DROP TRIGGER sessions_delete;
CREATE TRIGGER sessions_delete AFTER DELETE ON sessions BEGIN
  DELETE FROM deliveries WHERE session_id = OLD.id AND era IN (WITH RECURSIVE eras (n) AS (SELECT (OLD.id / 16384) UNION ALL SELECT n + 1 FROM eras WHERE n < OLD.last_era) SELECT n FROM eras);
END;
CREATE TRIGGER deliveries_insert AFTER INSERT ON deliveries BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: a delivery needs a message, and a session that spans its era')
    WHERE (SELECT id FROM messages WHERE id = NEW.message_id) IS NULL
      OR (SELECT NEW.era BETWEEN (id / 16384) AND last_era FROM sessions WHERE id = NEW.session_id) IS NOT TRUE;
END;
CREATE TRIGGER deliveries_update AFTER UPDATE ON deliveries BEGIN
  SELECT RAISE(ABORT, 'FOREIGN KEY constraint failed: a delivery needs a message, and a session that spans its era')
    WHERE (SELECT id FROM messages WHERE id = NEW.message_id) IS NULL
      OR (SELECT NEW.era BETWEEN (id / 16384) AND last_era FROM sessions WHERE id = NEW.session_id) IS NOT TRUE;
END;
