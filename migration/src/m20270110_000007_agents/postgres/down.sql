UPDATE outbox SET notice_kind = NULL WHERE notice_kind IN ('tool-request', 'approval-id-required', 'budget-exceeded');
DROP TABLE budgets;
DROP TABLE supervised_agents;
DROP TABLE usage_totals;
DROP TABLE tool_approvals;
ALTER TABLE turns DROP COLUMN cost_micros;
ALTER TABLE turns DROP COLUMN output_tokens;
ALTER TABLE turns DROP COLUMN input_tokens;
