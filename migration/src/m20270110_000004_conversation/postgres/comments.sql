COMMENT ON COLUMN settings.time_zone IS 'The IANA time zone of agents that have none. NULL means UTC.';
COMMENT ON COLUMN settings.notices IS 'A JSON object from the kind of a notice to its text. An empty text disables the notice.';
COMMENT ON COLUMN agent_groups.time_zone IS 'The IANA time zone of its schedules and prompts. NULL means reset_time_zone unless that is UTC, else settings.time_zone.';
COMMENT ON COLUMN deliveries.debounce_ms IS 'How long after the message its turn waits for a further one, in milliseconds.';
COMMENT ON COLUMN deliveries.cancelled_turn_id IS 'The cancelled turn that took it from the queue before a worker claimed it.';
COMMENT ON COLUMN outbox.notice_kind IS 'Set if Patchbay wrote it and no agent or operator did, such as turn-failed.';
COMMENT ON COLUMN turns.status IS 'leased, completed, failed, dead, retried, discarded or cancelled.';
COMMENT ON COLUMN outbox.session_id IS 'The session that wrote it. NULL for a notice, and for the reply of an operator.';
