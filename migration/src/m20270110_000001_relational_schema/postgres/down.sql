DROP TABLE erased_messages;
DROP TABLE failed_events;
DROP TABLE connector_entries;
DROP INDEX audit_log_deletions;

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

ALTER TABLE deliveries
  DROP CONSTRAINT deliveries_pkey,
  DROP CONSTRAINT deliveries_session_id_fkey,
  DROP CONSTRAINT deliveries_message_id_fkey,
  ADD COLUMN era INTEGER;
UPDATE deliveries SET era = session_id / 16384;
ALTER TABLE deliveries ADD PRIMARY KEY (era, session_id, seq);

ALTER TABLE messaging_group_agents
  ALTER trigger_rules DROP DEFAULT,
  ALTER trigger_rules TYPE TEXT COLLATE "C",
  ALTER trigger_rules SET DEFAULT '{}';
ALTER TABLE routing_rules
  ALTER trigger_rules DROP DEFAULT,
  ALTER trigger_rules TYPE TEXT COLLATE "C",
  ALTER trigger_rules SET DEFAULT '{}';

CREATE OR REPLACE FUNCTION patchbay_audit() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_hashjoin = on SET enable_nestloop = off SET jit = off AS $$
DECLARE changed BIGINT; previous BIGINT; who TEXT; gone JSON[];
BEGIN
  IF TG_OP = 'INSERT' THEN
    SELECT count(*) INTO changed FROM new_rows;
    IF changed = 0 THEN RETURN NULL; END IF;
    UPDATE topology_revision SET revision = revision + changed
      RETURNING revision - changed, coalesce(actor, 'sql:' || session_user) INTO previous, who;
    INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
      SELECT previous + row_number() OVER (), who, TG_TABLE_NAME, n.id, NULL, CAST(to_json(n) AS TEXT) FROM new_rows n;
  ELSIF TG_OP = 'UPDATE' THEN
    SELECT count(*) INTO changed FROM new_rows;
    IF changed = 0 THEN RETURN NULL; END IF;
    UPDATE topology_revision SET revision = revision + changed
      RETURNING revision - changed, coalesce(actor, 'sql:' || session_user) INTO previous, who;
    INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
      SELECT previous + row_number() OVER (), who, TG_TABLE_NAME, n.id, CAST(to_json(o) AS TEXT), CAST(to_json(n) AS TEXT) FROM new_rows n JOIN old_rows o USING (id);
  ELSIF TG_OP = 'DELETE' THEN
    SELECT count(*) INTO changed FROM old_rows;
    IF changed = 0 THEN RETURN NULL; END IF;
    UPDATE topology_revision SET revision = revision + changed
      RETURNING revision - changed, coalesce(actor, 'sql:' || session_user) INTO previous, who;
    INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
      SELECT previous + row_number() OVER (), who, TG_TABLE_NAME, o.id, CAST(to_json(o) AS TEXT), NULL FROM old_rows o;
  ELSE
    -- TRUNCATE names no rows, so they are read just before it.
    EXECUTE format('SELECT array_agg(to_json(o)) FROM %s o', CAST(TG_RELID AS REGCLASS)) INTO gone;
    SELECT count(*) INTO changed FROM unnest(gone);
    IF changed = 0 THEN RETURN NULL; END IF;
    UPDATE topology_revision SET revision = revision + changed
      RETURNING revision - changed, coalesce(actor, 'sql:' || session_user) INTO previous, who;
    INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
      SELECT previous + row_number() OVER (), who, TG_TABLE_NAME, o ->> 'id', CAST(o AS TEXT), NULL FROM unnest(gone) o;
  END IF;
  RETURN NULL;
END $$;
DROP FUNCTION patchbay_row_json;

CREATE FUNCTION patchbay_delivery_references() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_TABLE_NAME = 'deliveries' THEN
    PERFORM FROM new_rows n WHERE (SELECT id FROM messages WHERE id = n.message_id) IS NULL
      OR (SELECT n.era BETWEEN (id / 16384) AND last_era FROM sessions WHERE id = n.session_id) IS NOT TRUE;
    IF FOUND THEN
      RAISE foreign_key_violation USING MESSAGE = 'FOREIGN KEY constraint failed: a delivery needs a message, and a session that spans its era';
    END IF;
  ELSIF TG_OP = 'TRUNCATE' THEN
    DELETE FROM deliveries;
  ELSIF TG_TABLE_NAME = 'messages' THEN
    DELETE FROM deliveries WHERE message_id = ANY (ARRAY(SELECT id FROM old_rows));
  ELSE
    DELETE FROM deliveries USING old_rows s WHERE session_id = s.id AND era = ANY (ARRAY(SELECT generate_series((s.id / 16384), s.last_era)));
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER deliveries_insert AFTER INSERT ON deliveries REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_delivery_references();
CREATE TRIGGER deliveries_update AFTER UPDATE ON deliveries REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_delivery_references();
CREATE TRIGGER messages_delete AFTER DELETE ON messages REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_delivery_references();
CREATE TRIGGER messages_truncate AFTER TRUNCATE ON messages FOR EACH STATEMENT EXECUTE FUNCTION patchbay_delivery_references();
CREATE TRIGGER sessions_delete AFTER DELETE ON sessions REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_delivery_references();
CREATE TRIGGER sessions_truncate AFTER TRUNCATE ON sessions FOR EACH STATEMENT EXECUTE FUNCTION patchbay_delivery_references();
