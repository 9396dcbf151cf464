ALTER TABLE tokens ADD COLUMN expires_at BIGINT;

CREATE TABLE token_uses (
  token_id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  last_used_at BIGINT NOT NULL
);

CREATE TABLE browser_sessions (
  secret_hash TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  actor TEXT COLLATE "C" NOT NULL,
  role TEXT COLLATE "C" NOT NULL CONSTRAINT role_is_known CHECK (role IN ('admin', 'viewer')),
  token_id TEXT COLLATE "C",
  token_digest TEXT COLLATE "C",
  expires_at BIGINT NOT NULL
);
CREATE INDEX browser_sessions_by_actor ON browser_sessions (actor, expires_at);
CREATE INDEX browser_sessions_by_expiry ON browser_sessions (expires_at);

COMMENT ON COLUMN tokens.expires_at IS 'When the token stops working, in Unix milliseconds. Null is never.';
COMMENT ON TABLE token_uses IS 'When each token was last used. It is not audited, and a row outlives its token until the next write.';
COMMENT ON COLUMN token_uses.token_id IS 'The token.';
COMMENT ON COLUMN token_uses.last_used_at IS 'The time of its last request, in Unix milliseconds. Nodes write it once a minute.';
COMMENT ON TABLE browser_sessions IS 'Sign-ins to the dashboard. Deleting a row signs that browser out.';
COMMENT ON COLUMN browser_sessions.secret_hash IS 'The SHA-256 hash of the secret that the browser holds, in hexadecimal.';
COMMENT ON COLUMN browser_sessions.actor IS 'The name in the audit log at the time of the sign-in.';
COMMENT ON COLUMN browser_sessions.role IS 'admin or viewer. A session from a token has the current role of that token instead.';
COMMENT ON COLUMN browser_sessions.token_id IS 'The API token that was exchanged for the session, if any.';
COMMENT ON COLUMN browser_sessions.token_digest IS 'Binds the session to the secret of an API token or of the admin token. Null for OpenID Connect.';
COMMENT ON COLUMN browser_sessions.expires_at IS 'When the session ends, in Unix milliseconds.';
