-- Direct SQL takes its revisions when it commits. Otherwise an open transaction would keep the
-- revision's row locked, and no chat could be registered meanwhile.
CREATE UNLOGGED TABLE staged_audit_entries (
  id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  table_name TEXT NOT NULL,
  row_ids TEXT[] NOT NULL,
  old_rows TEXT[],
  new_rows TEXT[]
);
COMMENT ON TABLE staged_audit_entries IS 'The changes of one statement, until its transaction commits. No committed row stays.';
COMMENT ON COLUMN staged_audit_entries.id IS 'Identifies the row.';
COMMENT ON COLUMN staged_audit_entries.table_name IS 'The changed table.';
COMMENT ON COLUMN staged_audit_entries.row_ids IS 'The ids of the changed rows.';
COMMENT ON COLUMN staged_audit_entries.old_rows IS 'Those rows before the statement, as JSON.';
COMMENT ON COLUMN staged_audit_entries.new_rows IS 'Those rows after the statement, as JSON.';

-- The revision moves once for each statement, because many updates of one row in one transaction
-- take quadratic time. Its row lock makes revisions become visible in order.
CREATE FUNCTION patchbay_append_audit_entries(changed_table TEXT, row_ids TEXT[], old_json TEXT[], new_json TEXT[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE first_revision BIGINT; author TEXT;
BEGIN
  UPDATE topology_revision SET revision = revision + cardinality(row_ids)
    RETURNING revision - cardinality(row_ids), coalesce(actor, 'sql:' || session_user)
    INTO first_revision, author;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT first_revision + c.number, author, changed_table, c.row_id, c.old_row, c.new_row
    FROM unnest(row_ids, old_json, new_json) WITH ORDINALITY AS c (row_id, old_row, new_row, number);
END $$;

CREATE FUNCTION patchbay_commit_audit_entries() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
  PERFORM patchbay_append_audit_entries(NEW.table_name, NEW.row_ids, NEW.old_rows, NEW.new_rows);
  DELETE FROM staged_audit_entries WHERE id = NEW.id;
  RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER commit_audit_entries AFTER INSERT ON staged_audit_entries
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION patchbay_commit_audit_entries();

CREATE OR REPLACE FUNCTION patchbay_audit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET enable_hashjoin = on SET enable_nestloop = off SET jit = off AS $$
DECLARE old_json TEXT[]; new_json TEXT[]; row_ids TEXT[];
BEGIN
  IF TG_OP = 'INSERT' THEN
    SELECT array_agg(n.id), array_agg(patchbay_row_json(to_jsonb(n.*)))
      INTO row_ids, new_json FROM new_rows n;
  ELSIF TG_OP = 'UPDATE' THEN
    SELECT array_agg(n.id), array_agg(patchbay_row_json(to_jsonb(o.*))), array_agg(patchbay_row_json(to_jsonb(n.*)))
      INTO row_ids, old_json, new_json FROM new_rows n JOIN old_rows o USING (id);
  ELSIF TG_OP = 'DELETE' THEN
    SELECT array_agg(o.id), array_agg(patchbay_row_json(to_jsonb(o.*)))
      INTO row_ids, old_json FROM old_rows o;
  ELSE
    -- TRUNCATE has no transition table, so this trigger runs before it and reads the table.
    EXECUTE format('SELECT array_agg(o.id), array_agg(patchbay_row_json(to_jsonb(o.*))) FROM %s o', TG_RELID::regclass)
      INTO row_ids, old_json;
  END IF;
  IF row_ids IS NULL THEN RETURN NULL; END IF;

  -- Only the transaction that set the actor sees it, and that one holds the revision's lock already.
  IF (SELECT actor IS NOT NULL FROM topology_revision) THEN
    PERFORM patchbay_append_audit_entries(TG_TABLE_NAME, row_ids, old_json, new_json);
  ELSE
    INSERT INTO staged_audit_entries (table_name, row_ids, old_rows, new_rows)
      VALUES (TG_TABLE_NAME, row_ids, old_json, new_json);
  END IF;
  RETURN NULL;
END $$;

DO $$ DECLARE name TEXT; BEGIN
  FOREACH name IN ARRAY ARRAY['patchbay_audit', 'patchbay_append_audit_entries', 'patchbay_commit_audit_entries'] LOOP
    EXECUTE format('REVOKE EXECUTE ON FUNCTION %I FROM PUBLIC', name);
    EXECUTE format('ALTER FUNCTION %I SET search_path = %s, pg_temp', name,
      (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'audit_log'::regclass));
  END LOOP;
END $$;
