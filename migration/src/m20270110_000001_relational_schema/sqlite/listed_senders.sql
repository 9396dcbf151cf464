-- The senders that a wiring or a rule names. A rule has no chat.
CREATE TEMPORARY TABLE listed_senders AS
SELECT agent_group_id, messaging_group_id, rule_id,
  lower(trim(substr(address, 1, instr(address, ':') - 1))) AS prefix,
  trim(substr(address, instr(address, ':') + 1)) AS sender
FROM (
  SELECT w.agent_group_id, w.messaging_group_id, CAST(NULL AS TEXT) AS rule_id, s.value AS address
  FROM messaging_group_agents w, json_each(w.trigger_rules, '$.includeSenders') s
  UNION ALL
  SELECT r.agent_group_id, NULL, r.id, s.value FROM routing_rules r, json_each(r.trigger_rules, '$.includeSenders') s
  UNION ALL
  SELECT agent_group_id, NULL, id, sender FROM routing_rules WHERE sender IS NOT NULL);

-- The chats in which a sender is, or once was, approved.
CREATE TEMPORARY TABLE approved_chats AS
SELECT messaging_group_id AS id FROM chat_senders WHERE standing = 'admitted'
UNION
SELECT new_row ->> 'messaging_group_id' FROM audit_log
WHERE CASE WHEN table_name = 'chat_senders' THEN new_row ->> 'standing' = 'admitted' END;
