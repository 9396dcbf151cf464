-- SQLite has no COMMENT statement, so the table `schema_comments` stays.
INSERT INTO schema_comments VALUES
  ('schema_comments', '', 'The comments on tables and columns. An empty column_name means the table.'),
  ('schema_comments', 'table_name', 'The table.'),
  ('schema_comments', 'column_name', 'The column, or an empty string for the table.'),
  ('schema_comments', 'comment', 'The comment.');
