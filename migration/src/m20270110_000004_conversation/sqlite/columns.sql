ALTER TABLE settings ADD COLUMN time_zone TEXT;
ALTER TABLE settings ADD COLUMN notices TEXT
  CONSTRAINT notices_is_json_object CHECK (notices IS NULL OR json_valid(notices) AND json_type(notices) = 'object');
ALTER TABLE agent_groups ADD COLUMN time_zone TEXT;
ALTER TABLE deliveries ADD COLUMN debounce_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN cancelled_turn_id INTEGER;
ALTER TABLE outbox ADD COLUMN notice_kind TEXT;
CREATE INDEX outbox_approval_requests ON outbox (in_reply_to) WHERE notice_kind = 'approval-request';
