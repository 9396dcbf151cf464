CREATE TABLE erased_messages (
  id BIGINT NOT NULL PRIMARY KEY,
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  platform_id TEXT COLLATE "C" NOT NULL,
  external_id TEXT COLLATE "C" NOT NULL,
  sender_hash BIGINT,
  received_at BIGINT NOT NULL
);
CREATE INDEX erased_messages_by_external_id ON erased_messages (external_id, platform_id);

-- In format 1, only an erasure removes the fingerprint of a delivered message.
INSERT INTO erased_messages (id, channel_type, account, platform_id, external_id, received_at)
SELECT id, channel_type, account, platform_id, external_id, received_at FROM messages
WHERE kind = 'chat' AND outcome = 'delivered' AND external_id IS NOT NULL AND fingerprint IS NULL
  AND text IS NULL;
