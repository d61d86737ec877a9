-- +goose Up

-- Each entry of `on: files` that a workflow has had. It is in service while its version is the one deployed.
CREATE TABLE sluice.file_triggers (
    id            uuid PRIMARY KEY, -- a hash of the workflow, the connection and the path
    workflow      text NOT NULL,
    version       text NOT NULL,
    position      integer NOT NULL, -- among that version's file triggers
    connection    text NOT NULL,
    path          text NOT NULL,
    queue         text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    unused_since  timestamptz,
    revision      bigint NOT NULL DEFAULT 0, -- counts its commits, and fences off a check that has missed one
    checked_at    timestamptz,
    listed_at     timestamptz,               -- when a check last listed all of it
    failures      integer NOT NULL DEFAULT 0, -- checks in a row
    failing_since timestamptz,
    error         text NOT NULL DEFAULT '',
    files         integer NOT NULL DEFAULT 0, -- that the last check found
    waiting       integer NOT NULL DEFAULT 0  -- those of them that were not yet stable
);
CREATE INDEX file_triggers_of_workflow ON sluice.file_triggers (workflow);

-- The files that have started a run of a workflow, or were passed over, for as long as they are there.
CREATE TABLE sluice.seen_files (
    workflow text COLLATE "C" NOT NULL,
    place    text COLLATE "C" NOT NULL, -- a connection's id, the start of a URL, or empty for the executors' disk
    path     bytea NOT NULL,            -- a name need not be UTF-8
    version  text NOT NULL,
    PRIMARY KEY (workflow, place, path)
);

-- The sensor-pollers that share the file triggers.
CREATE TABLE sluice.file_watchers (
    id         text PRIMARY KEY,
    queues     text[] NOT NULL,
    expires_at timestamptz NOT NULL
);
