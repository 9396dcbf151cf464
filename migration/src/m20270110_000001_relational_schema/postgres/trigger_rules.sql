-- Text that is not JSON becomes a JSON string, which keeps it and leaves its row disabled. So does
-- a disabled object that jsonb would repair: one with a repeated key or a number such as 1e2.
CREATE FUNCTION patchbay_convert_rules(rules TEXT) RETURNS JSONB LANGUAGE plpgsql AS $$
BEGIN
  IF (SELECT count(*) > count(DISTINCT key)
        OR bool_or(json_typeof(value) = 'number' AND value::text <> value::jsonb::text)
      FROM json_each(rules::json)) THEN
    RETURN to_jsonb(rules);
  END IF;
  RETURN rules::jsonb;
EXCEPTION WHEN data_exception OR statement_too_complex THEN
  RETURN to_jsonb(rules);
END $$;

ALTER TABLE messaging_group_agents
  ALTER trigger_rules DROP DEFAULT,
  ALTER trigger_rules TYPE JSONB USING patchbay_convert_rules(trigger_rules),
  ALTER trigger_rules SET DEFAULT '{}';
ALTER TABLE routing_rules
  ALTER trigger_rules DROP DEFAULT,
  ALTER trigger_rules TYPE JSONB USING patchbay_convert_rules(trigger_rules),
  ALTER trigger_rules SET DEFAULT '{}';
DROP FUNCTION patchbay_convert_rules;

-- A row in the audit log's format, which holds `trigger_rules` as text on both databases.
CREATE FUNCTION patchbay_row_json(fields JSONB) RETURNS TEXT LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  IF fields ? 'trigger_rules' THEN
    fields := fields || jsonb_build_object('trigger_rules', (fields -> 'trigger_rules')::text);
  END IF;
  RETURN fields::text;
END $$;

-- SECURITY DEFINER lets a role edit a table without any privilege on the audit log.
-- The revision moves once for each statement, because many updates of one row in one transaction
-- take quadratic time. Its row lock makes revisions become visible in order.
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

-- Otherwise a role could attach the function to a table of its own, or shadow `audit_log` with a
-- temporary table, and so forge or suppress entries.
REVOKE EXECUTE ON FUNCTION patchbay_audit FROM PUBLIC;
DO $$ BEGIN
  EXECUTE format('ALTER FUNCTION patchbay_audit SET search_path = %s, pg_temp',
    (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'audit_log'::regclass));
END $$;
