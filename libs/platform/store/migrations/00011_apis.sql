-- +goose Up

-- The OAuth 2 tokens of each client, and who is renewing them. They are kept apart from the connection, which may come from the environment.
CREATE TABLE sluice.oauth_tokens (
    id        text PRIMARY KEY, -- a hash of the token URL, the client's id, and its first refresh token or its scope
    encrypted bytea NOT NULL
);

-- When each API that has a `rate` was last sent a request. A crash may lose it.
CREATE UNLOGGED TABLE sluice.request_turns (
    api      text PRIMARY KEY,
    taken_at timestamptz NOT NULL
);
