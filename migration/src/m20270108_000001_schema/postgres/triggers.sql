CREATE FUNCTION patchbay_bump_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.id <> OLD.id THEN RAISE '%.id cannot change', TG_TABLE_NAME; END IF;
  NEW.version := OLD.version + 1;
  NEW.updated_at := CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT);
  RETURN NEW;
END $$;

CREATE FUNCTION patchbay_audit() RETURNS trigger LANGUAGE plpgsql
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

CREATE TRIGGER bump_version BEFORE UPDATE ON settings FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON settings REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON settings REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON settings REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON settings FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON agent_groups FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON agent_groups REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON agent_groups REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON agent_groups REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON agent_groups FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON agent_links FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON agent_links REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON agent_links REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON agent_links REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON agent_links FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON channel_accounts FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON channel_accounts REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON channel_accounts REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON channel_accounts REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON channel_accounts FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON messaging_groups FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON messaging_groups REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON messaging_groups REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON messaging_groups REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON messaging_groups FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON chat_aliases FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON chat_aliases REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON chat_aliases REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON chat_aliases REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON chat_aliases FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON chat_senders FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON chat_senders REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON chat_senders REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON chat_senders REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON chat_senders FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON messaging_group_agents FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON messaging_group_agents REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON messaging_group_agents REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON messaging_group_agents REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON messaging_group_agents FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON routing_rules FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON routing_rules REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON routing_rules REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON routing_rules REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON routing_rules FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON people FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON people REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON people REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON people REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON people FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON identities FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON identities REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON identities REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON identities REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON identities FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON person_roles FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON person_roles REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON person_roles REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON person_roles REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON person_roles FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON tokens FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();

CREATE TRIGGER audit_insert AFTER INSERT ON tokens REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_update AFTER UPDATE ON tokens REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_delete AFTER DELETE ON tokens REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON tokens FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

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
