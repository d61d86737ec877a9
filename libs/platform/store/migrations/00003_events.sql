-- +goose Up

CREATE TABLE sluice.events (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, -- in order of commit
    source      text NOT NULL,
    id          text NOT NULL,
    type        text COLLATE "C" NOT NULL,
    depth       integer NOT NULL, -- how many runs led to it
    lineage     jsonb NOT NULL,   -- a list of their workflows, or null
    received_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    document    text NOT NULL,    -- the whole CloudEvent, as structured JSON
    UNIQUE (source, id)
);
CREATE INDEX events_of_type ON sluice.events (type, seq);
CREATE INDEX events_by_age ON sluice.events (received_at);

CREATE TABLE sluice.dead_letters (
    id          uuid PRIMARY KEY, -- a hash of the workflow and the message, so that a repeat adds nothing
    received_at timestamptz NOT NULL DEFAULT now(),
    workflow    text NOT NULL,
    event_id    text NOT NULL,
    event_type  text NOT NULL,
    reason      text NOT NULL,
    message     bytea NOT NULL
);
CREATE INDEX dead_letters_by_age ON sluice.dead_letters (received_at);
