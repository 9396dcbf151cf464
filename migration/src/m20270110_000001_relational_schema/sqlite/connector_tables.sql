CREATE TABLE failed_events (
  id INTEGER NOT NULL PRIMARY KEY,
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  sender TEXT,
  payload TEXT,
  payload_bytes INTEGER NOT NULL,
  error TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  retry_requested_at INTEGER,
  created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX failed_events_by_account ON failed_events (channel_type, account, retry_requested_at);

CREATE TABLE connector_entries (
  channel_type TEXT NOT NULL,
  account TEXT NOT NULL,
  entry_key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (channel_type, account, entry_key)
) STRICT, WITHOUT ROWID;
