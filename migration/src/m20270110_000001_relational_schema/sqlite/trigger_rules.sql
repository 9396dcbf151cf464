-- Text that is not JSON becomes a JSON string, which keeps it and leaves its row disabled. So does
-- an object with a repeated key, which was disabled and would now be read by its last value.
UPDATE messaging_group_agents SET trigger_rules = json_quote(trigger_rules)
WHERE CASE WHEN json_valid(trigger_rules)
  THEN (SELECT count(key) > count(DISTINCT key) FROM json_each(trigger_rules))
  ELSE TRUE END;

UPDATE routing_rules SET trigger_rules = json_quote(trigger_rules)
WHERE CASE WHEN json_valid(trigger_rules)
  THEN (SELECT count(key) > count(DISTINCT key) FROM json_each(trigger_rules))
  ELSE TRUE END;

-- A CHECK would need the tables rebuilt, and with them users' own columns and indexes.
CREATE TRIGGER messaging_group_agents_json_insert BEFORE INSERT ON messaging_group_agents
WHEN NOT json_valid(NEW.trigger_rules) BEGIN
  SELECT RAISE(ABORT, 'messaging_group_agents.trigger_rules is not valid JSON');
END;

CREATE TRIGGER messaging_group_agents_json_update BEFORE UPDATE OF trigger_rules ON messaging_group_agents
WHEN NOT json_valid(NEW.trigger_rules) BEGIN
  SELECT RAISE(ABORT, 'messaging_group_agents.trigger_rules is not valid JSON');
END;

CREATE TRIGGER routing_rules_json_insert BEFORE INSERT ON routing_rules
WHEN NOT json_valid(NEW.trigger_rules) BEGIN
  SELECT RAISE(ABORT, 'routing_rules.trigger_rules is not valid JSON');
END;

CREATE TRIGGER routing_rules_json_update BEFORE UPDATE OF trigger_rules ON routing_rules
WHEN NOT json_valid(NEW.trigger_rules) BEGIN
  SELECT RAISE(ABORT, 'routing_rules.trigger_rules is not valid JSON');
END;
