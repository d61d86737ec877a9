-- +goose Up

CREATE TABLE sluice.users (
    name          text PRIMARY KEY, -- in lower case
    role          text NOT NULL,
    password_hash text NOT NULL,    -- bcrypt, or empty for a user of single sign-on
    created_at    timestamptz NOT NULL DEFAULT now()
);

-- Tokens, cookies and the codes of links are long and random, and only their SHA-256 is kept.
CREATE TABLE sluice.tokens (
    name       text PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    scopes     text[] NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    used_at    timestamptz -- to the minute
);

-- A session ends with the user or the token that it stands for, and has that user's present role.
CREATE TABLE sluice.sessions (
    hash       bytea PRIMARY KEY,
    is_link    boolean NOT NULL, -- a link's code, which opens one session and nothing else
    actor      text NOT NULL,
    role       text NOT NULL,
    user_name  text REFERENCES sluice.users ON DELETE CASCADE,
    token_name text REFERENCES sluice.tokens ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX sessions_by_age ON sluice.sessions (expires_at);
CREATE INDEX sessions_of_user ON sluice.sessions (user_name);

CREATE TABLE sluice.sign_in_attempts (
    key      text PRIMARY KEY,
    attempts integer NOT NULL,
    until    timestamptz NOT NULL
);
CREATE INDEX sign_in_attempts_by_age ON sluice.sign_in_attempts (until);

CREATE TABLE sluice.audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT now(),
    actor   text COLLATE "C" NOT NULL,
    address text NOT NULL,
    action  text NOT NULL,
    target  text COLLATE "C" NOT NULL,
    detail  text NOT NULL,
    refused boolean NOT NULL
);
CREATE INDEX audit_by_actor ON sluice.audit (actor, id);
CREATE INDEX audit_by_target ON sluice.audit (target, id);
