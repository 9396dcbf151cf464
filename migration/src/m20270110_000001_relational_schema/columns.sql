ALTER TABLE sessions DROP COLUMN waiting_era;
ALTER TABLE sessions DROP COLUMN last_era;
ALTER TABLE turns DROP COLUMN first_era;
ALTER TABLE turns ADD COLUMN omitted_count INTEGER NOT NULL DEFAULT 0;

ALTER TABLE sessions RENAME COLUMN heard_stranger TO has_untrusted_sender;
ALTER TABLE schedules RENAME COLUMN heard_stranger TO has_untrusted_sender;
ALTER TABLE schedules RENAME COLUMN heard_chat TO received_from_chat;
ALTER TABLE deliveries RENAME COLUMN origin TO turn_group_hash;
ALTER TABLE outbox RENAME COLUMN lane TO ordering_key;
ALTER TABLE outbox RENAME COLUMN passes_pause TO bypass_pause;
ALTER TABLE outbox RENAME COLUMN passes_listen_only TO bypass_listen_only;
ALTER TABLE outbox RENAME COLUMN passes_write_down TO bypass_write_down;
ALTER TABLE connectors RENAME COLUMN place TO resume_state;
ALTER TABLE pairing_codes RENAME COLUMN wrong_guesses TO failed_attempts;
ALTER TABLE routing_marks RENAME TO routing_counters;
ALTER TABLE routing_counters RENAME COLUMN mark_key TO counter_key;
ALTER TABLE routing_counters RENAME COLUMN hits TO hit_count;
ALTER TABLE routing_counters RENAME COLUMN marked_at TO started_at;
