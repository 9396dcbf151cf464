DROP VIEW turn_log;
DROP VIEW conversation_log;
DROP VIEW message_log;
DROP VIEW wiring_list;
DROP TRIGGER messages_search_update;
DROP TRIGGER messages_search_delete;
DROP TABLE message_search_terms;
DROP TABLE message_search_blocks;
DROP INDEX audit_log_by_time;
DROP INDEX outbox_by_time;
DROP INDEX turns_by_time;
DROP TABLE event_log;
DROP TABLE inbound_messages;
DELETE FROM schema_comments
WHERE table_name IN ('inbound_messages', 'event_log', 'message_search_blocks', 'message_search_terms');
