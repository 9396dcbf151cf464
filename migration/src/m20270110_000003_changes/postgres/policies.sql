CREATE TABLE isolation_policies (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  name TEXT COLLATE "C" NOT NULL
    CONSTRAINT name_is_not_empty CHECK (name <> ''),
  first_selector TEXT COLLATE "C" NOT NULL
    CONSTRAINT first_selector_is_an_object CHECK (json_typeof(CAST(first_selector AS JSON)) = 'object'),
  second_selector TEXT COLLATE "C" NOT NULL
    CONSTRAINT second_selector_is_an_object CHECK (json_typeof(CAST(second_selector AS JSON)) = 'object'),
  min_level INTEGER NOT NULL DEFAULT (3)
    CONSTRAINT min_level_is_known CHECK (min_level IN (2, 3)),
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX isolation_policies_by_name ON isolation_policies (name);

-- It has no foreign keys, so that reverting the deletion of a policy or an agent finds its rows.
CREATE TABLE isolation_exposures (
  id TEXT COLLATE "C" NOT NULL DEFAULT (CAST(gen_random_uuid() AS TEXT))
    CONSTRAINT id_spelling CHECK (id ~ '^[0-9a-f][0-9a-f-]*$')
    CONSTRAINT id_is_uuid CHECK (id LIKE '________-____-____-____-____________'),
  isolation_policy_id TEXT COLLATE "C" NOT NULL,
  agent_group_id TEXT COLLATE "C" NOT NULL,
  side TEXT COLLATE "C" NOT NULL
    CONSTRAINT side_is_known CHECK (side = 'first' OR side = 'second'),
  selector_digest TEXT COLLATE "C" NOT NULL,
  conversation TEXT COLLATE "C" NOT NULL,
  chat_key TEXT COLLATE "C" NOT NULL,
  version BIGINT NOT NULL DEFAULT (1),
  created_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  updated_at BIGINT NOT NULL DEFAULT (CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)),
  PRIMARY KEY (id)
);

CREATE TRIGGER bump_version BEFORE UPDATE ON isolation_policies FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();
CREATE TRIGGER audit_insert AFTER INSERT ON isolation_policies REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_update AFTER UPDATE ON isolation_policies REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_delete AFTER DELETE ON isolation_policies REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON isolation_policies FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();

CREATE TRIGGER bump_version BEFORE UPDATE ON isolation_exposures FOR EACH ROW EXECUTE FUNCTION patchbay_bump_version();
CREATE TRIGGER audit_insert AFTER INSERT ON isolation_exposures REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_update AFTER UPDATE ON isolation_exposures REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_delete AFTER DELETE ON isolation_exposures REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
CREATE TRIGGER audit_truncate BEFORE TRUNCATE ON isolation_exposures FOR EACH STATEMENT EXECUTE FUNCTION patchbay_audit();
