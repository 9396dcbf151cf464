-- Waits for the write transaction of a running node, which has read both tables.
LOCK TABLE topology_revision, id_counter;

-- A format 1 node reads `moved_to` at the start of every write transaction, so it can no longer write.
ALTER TABLE topology_revision RENAME COLUMN moved_to TO moved_to_database;
