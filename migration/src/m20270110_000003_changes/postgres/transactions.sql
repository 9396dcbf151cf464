CREATE TABLE audit_transactions (
  first_revision BIGINT NOT NULL PRIMARY KEY,
  reverted_from BIGINT,
  reverted_to BIGINT
);

-- A transaction holds the lock on `topology_revision` from its first entry on, so its entries are
-- consecutive. The setting is local to the transaction, and is named after this installation's table.
CREATE FUNCTION patchbay_group_audit_entries() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE setting_name TEXT := 'patchbay.audited_' || TG_RELID;
BEGIN
  IF current_setting(setting_name, TRUE) IS DISTINCT FROM 'on' THEN
    INSERT INTO audit_transactions (first_revision)
      SELECT revision FROM new_rows ORDER BY revision LIMIT 1 ON CONFLICT DO NOTHING;
    PERFORM set_config(setting_name, 'on', TRUE);
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER group_entries AFTER INSERT ON audit_log REFERENCING NEW TABLE AS new_rows
FOR EACH STATEMENT EXECUTE FUNCTION patchbay_group_audit_entries();

DO $$ BEGIN
  EXECUTE format('ALTER FUNCTION patchbay_group_audit_entries SET search_path = %s, pg_temp',
    (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'audit_log'::regclass));
END $$;
