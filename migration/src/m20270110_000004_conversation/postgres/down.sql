UPDATE turns SET status = 'discarded' WHERE status = 'cancelled';
UPDATE deliveries SET wake = FALSE WHERE cancelled_turn_id IS NOT NULL;
-- The older code cannot decode the verdict `command`, or a trigger with `debounceMs`.
UPDATE messages SET decisions = replace(decisions, '"verdict":"command"', '"verdict":"not-triggered"')
WHERE decisions LIKE '%"verdict":"command"%';
UPDATE messaging_group_agents SET trigger_rules = trigger_rules - 'debounceMs'
WHERE trigger_rules -> 'debounceMs' IS NOT NULL;
UPDATE routing_rules SET trigger_rules = trigger_rules - 'debounceMs'
WHERE trigger_rules -> 'debounceMs' IS NOT NULL;

ALTER TABLE turns
  DROP CONSTRAINT status_is_known,
  ADD CONSTRAINT status_is_known
    CHECK (status IN ('leased', 'completed', 'failed', 'dead', 'retried', 'discarded'));
DROP INDEX outbox_approval_requests;
ALTER TABLE settings DROP COLUMN time_zone;
ALTER TABLE settings DROP COLUMN notices;
ALTER TABLE agent_groups DROP COLUMN time_zone;
ALTER TABLE deliveries DROP COLUMN debounce_ms;
ALTER TABLE deliveries DROP COLUMN cancelled_turn_id;
ALTER TABLE outbox DROP COLUMN notice_kind;
COMMENT ON COLUMN turns.status IS 'leased, completed, failed, dead, retried or discarded.';
COMMENT ON COLUMN outbox.session_id IS 'The session that wrote it. NULL for the reply of an operator.';
