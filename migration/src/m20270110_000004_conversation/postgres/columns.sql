ALTER TABLE settings ADD COLUMN time_zone TEXT COLLATE "C";
ALTER TABLE settings ADD COLUMN notices TEXT COLLATE "C"
  CONSTRAINT notices_is_json_object CHECK (notices IS NULL OR jsonb_typeof(CAST(notices AS JSONB)) = 'object');
ALTER TABLE agent_groups ADD COLUMN time_zone TEXT COLLATE "C";
ALTER TABLE deliveries ADD COLUMN debounce_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN cancelled_turn_id BIGINT;
ALTER TABLE outbox ADD COLUMN notice_kind TEXT COLLATE "C";
CREATE INDEX outbox_approval_requests ON outbox (in_reply_to) WHERE notice_kind = 'approval-request';
