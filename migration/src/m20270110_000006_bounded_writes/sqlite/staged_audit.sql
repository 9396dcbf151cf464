-- SQLite has one writer at a time, so its triggers write the audit log at once.
SELECT 1;
