-- The objects that depend on a column which is dropped or changes its type.
SELECT DISTINCT pg_describe_object(d.classid, d.objid, 0)
FROM pg_depend d
JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
WHERE d.refclassid = 'pg_class'::regclass
  AND (a.attrelid, a.attname::text) IN (
    ('deliveries'::regclass, 'era'),
    ('sessions'::regclass, 'waiting_era'),
    ('sessions'::regclass, 'last_era'),
    ('turns'::regclass, 'first_era'),
    ('messaging_group_agents'::regclass, 'trigger_rules'),
    ('routing_rules'::regclass, 'trigger_rules'))
  -- Format 1's own: the defaults, the primary key, and PostgreSQL 18's NOT NULL constraints.
  AND d.objid NOT IN (
    SELECT oid FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum
    UNION ALL
    SELECT oid FROM pg_constraint WHERE conrelid = a.attrelid AND contype IN ('p', 'n'));
