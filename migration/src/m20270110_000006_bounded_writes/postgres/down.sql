DROP TABLE pending_deletions;
ALTER TABLE id_counter DROP COLUMN last_commit_at;
ALTER TABLE deliveries DROP COLUMN content_bytes;

CREATE OR REPLACE FUNCTION patchbay_audit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET enable_hashjoin = on SET enable_nestloop = off SET jit = off AS $$
DECLARE old_json TEXT[]; new_json TEXT[]; row_ids TEXT[]; first_revision BIGINT; author TEXT;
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

  UPDATE topology_revision SET revision = revision + cardinality(row_ids)
    RETURNING revision - cardinality(row_ids), coalesce(actor, 'sql:' || session_user)
    INTO first_revision, author;
  INSERT INTO audit_log (revision, actor, table_name, row_id, old_row, new_row)
    SELECT first_revision + c.number, author, TG_TABLE_NAME, c.row_id, c.old_row, c.new_row
    FROM unnest(row_ids, old_json, new_json) WITH ORDINALITY AS c (row_id, old_row, new_row, number);
  RETURN NULL;
END $$;

DO $$ DECLARE name TEXT; BEGIN
  FOREACH name IN ARRAY ARRAY['patchbay_audit'] LOOP
    EXECUTE format('REVOKE EXECUTE ON FUNCTION %I FROM PUBLIC', name);
    EXECUTE format('ALTER FUNCTION %I SET search_path = %s, pg_temp', name,
      (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'audit_log'::regclass));
  END LOOP;
END $$;

DROP TABLE staged_audit_entries;
DROP FUNCTION patchbay_commit_audit_entries, patchbay_append_audit_entries;
