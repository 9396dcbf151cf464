INSERT OR REPLACE INTO schema_comments VALUES
  ('settings', 'time_zone', 'The IANA time zone of agents that have none. NULL means UTC.'),
  ('settings', 'notices', 'A JSON object from the kind of a notice to its text. An empty text disables the notice.'),
  ('agent_groups', 'time_zone', 'The IANA time zone of its schedules and prompts. NULL means reset_time_zone unless that is UTC, else settings.time_zone.'),
  ('deliveries', 'debounce_ms', 'How long after the message its turn waits for a further one, in milliseconds.'),
  ('deliveries', 'cancelled_turn_id', 'The cancelled turn that took it from the queue before a worker claimed it.'),
  ('outbox', 'notice_kind', 'Set if Patchbay wrote it and no agent or operator did, such as turn-failed.'),
  ('turns', 'status', 'leased, completed, failed, dead, retried, discarded or cancelled.'),
  ('outbox', 'session_id', 'The session that wrote it. NULL for a notice, and for the reply of an operator.');
