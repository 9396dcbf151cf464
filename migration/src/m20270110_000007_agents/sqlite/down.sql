UPDATE outbox SET notice_kind = NULL WHERE notice_kind IN ('tool-request', 'approval-id-required', 'budget-exceeded');
DROP TABLE budgets;
DROP TABLE supervised_agents;
DROP TABLE usage_totals;
DROP TABLE tool_approvals;
ALTER TABLE turns DROP COLUMN cost_micros;
ALTER TABLE turns DROP COLUMN output_tokens;
ALTER TABLE turns DROP COLUMN input_tokens;
DELETE FROM schema_comments
WHERE table_name IN ('budgets', 'supervised_agents', 'usage_totals', 'tool_approvals')
  OR table_name = 'turns' AND column_name IN ('input_tokens', 'output_tokens', 'cost_micros');
