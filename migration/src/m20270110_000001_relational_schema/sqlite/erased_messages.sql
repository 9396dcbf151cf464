CREATE TABLE erased_messages (
  id INTEGER NOT NULL PRIMARY KEY,
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  platform_id TEXT NOT NULL,
  external_id TEXT NOT NULL,
  sender_hash INTEGER,
  received_at INTEGER NOT NULL
) STRICT;
CREATE INDEX erased_messages_by_external_id ON erased_messages (external_id, platform_id);

-- In format 1, only an erasure removes the fingerprint of a delivered message.
INSERT INTO erased_messages (id, channel_type, account, platform_id, external_id, received_at)
SELECT id, channel_type, account, platform_id, external_id, received_at FROM messages
WHERE kind = 'chat' AND outcome = 'delivered' AND external_id IS NOT NULL AND fingerprint IS NULL
  AND text IS NULL;
