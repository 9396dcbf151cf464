CREATE TABLE failed_events (
  id BIGINT NOT NULL PRIMARY KEY,
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  sender TEXT COLLATE "C",
  payload TEXT COLLATE "C",
  payload_bytes BIGINT NOT NULL,
  error TEXT COLLATE "C" NOT NULL,
  attempts INTEGER NOT NULL,
  retry_requested_at BIGINT,
  created_at BIGINT NOT NULL
);
CREATE INDEX failed_events_by_account ON failed_events (channel_type, account, retry_requested_at);

CREATE TABLE connector_entries (
  channel_type TEXT COLLATE "C" NOT NULL,
  account TEXT COLLATE "C" NOT NULL,
  entry_key TEXT COLLATE "C" NOT NULL,
  value TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (channel_type, account, entry_key)
);
