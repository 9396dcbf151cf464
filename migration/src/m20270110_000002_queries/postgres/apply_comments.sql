DO $$
DECLARE entry RECORD;
BEGIN
  FOR entry IN SELECT * FROM new_comments LOOP
    EXECUTE CASE entry.column_name
      WHEN '' THEN format('COMMENT ON TABLE %I IS %L', entry.table_name, entry.comment)
      ELSE format('COMMENT ON COLUMN %I.%I IS %L', entry.table_name, entry.column_name, entry.comment)
    END;
  END LOOP;
END $$;
DROP TABLE new_comments;
