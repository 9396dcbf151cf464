INSERT INTO schema_comments SELECT * FROM new_comments;
DROP TABLE new_comments;
