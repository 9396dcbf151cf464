-- Without the column, these tokens would never expire.
DELETE FROM tokens WHERE expires_at IS NOT NULL;
DROP TABLE browser_sessions;
DROP TABLE token_uses;
ALTER TABLE tokens DROP COLUMN expires_at;
