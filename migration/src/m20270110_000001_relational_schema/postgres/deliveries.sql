DROP TRIGGER deliveries_insert ON deliveries;
DROP TRIGGER deliveries_update ON deliveries;
DROP TRIGGER messages_delete ON messages;
DROP TRIGGER messages_truncate ON messages;
DROP TRIGGER sessions_delete ON sessions;
DROP TRIGGER sessions_truncate ON sessions;
DROP FUNCTION patchbay_delivery_references;

-- Those triggers took no row locks, so a concurrent DELETE may have left orphans.
DELETE FROM deliveries d WHERE NOT EXISTS (SELECT FROM messages WHERE id = d.message_id);
DELETE FROM deliveries d WHERE NOT EXISTS (SELECT FROM sessions WHERE id = d.session_id);

ALTER TABLE deliveries
  DROP COLUMN era,
  ADD PRIMARY KEY (session_id, seq),
  ADD FOREIGN KEY (session_id) REFERENCES sessions (id) ON DELETE CASCADE,
  ADD FOREIGN KEY (message_id) REFERENCES messages (id) ON DELETE CASCADE;
