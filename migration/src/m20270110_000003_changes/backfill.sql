-- Earlier transactions were not recorded, so they are inferred from the actor and the time.
INSERT INTO audit_transactions (first_revision)
SELECT revision FROM (
  SELECT revision, actor, changed_at,
    lag(actor) OVER (ORDER BY revision) AS previous_actor,
    lag(changed_at) OVER (ORDER BY revision) AS previous_changed_at
  FROM audit_log
) AS entries
WHERE previous_actor IS NULL OR actor <> previous_actor OR changed_at > previous_changed_at + 1;
