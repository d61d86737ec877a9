-- +goose Up

-- A column that holds a record.Value has the JSON itself, or @ and its key in the artifact
-- store. It is text and not jsonb, which would reorder keys and refuse \u0000.

CREATE TABLE sluice.schedulers (
    id         text PRIMARY KEY,
    private    boolean NOT NULL,
    expires_at timestamptz NOT NULL,
    deaf       boolean NOT NULL DEFAULT false -- it cannot reach NATS, and leaves the shards to those that can
);

-- Shards 0 to 15 are shared. Each further one belongs to a single `sluice run`.
CREATE TABLE sluice.shards (
    id    integer PRIMARY KEY,
    owner text,
    fence bigint NOT NULL DEFAULT 0
);
INSERT INTO sluice.shards (id) SELECT generate_series(0, 15);

-- Fails the commit of a scheduler whose fence is stale.
-- +goose StatementBegin
CREATE FUNCTION sluice.fenced_off() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'another scheduler has taken over a shard' USING ERRCODE = 'SL001';
END
$$;
-- +goose StatementEnd

CREATE TABLE sluice.inbox (
    id       uuid PRIMARY KEY, -- of a request to start, this is the run's id
    seq      bigint GENERATED ALWAYS AS IDENTITY,
    shard    integer NOT NULL,
    kind     text NOT NULL,
    workflow text NOT NULL,
    source   text NOT NULL DEFAULT '', -- as in runs
    payload  text NOT NULL             -- a record.Request
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX inbox_in_order ON sluice.inbox (shard, seq);

CREATE TABLE sluice.run_keys (
    workflow    text NOT NULL,
    key         text NOT NULL,
    run         uuid NOT NULL,
    fingerprint text NOT NULL, -- of the request, to notice a key that is used for another
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workflow, key)
);
CREATE INDEX run_keys_by_age ON sluice.run_keys (created_at);
CREATE INDEX run_keys_by_run ON sluice.run_keys (run);

CREATE TABLE sluice.runs (
    id           uuid PRIMARY KEY, -- version 7, so in order of creation
    workflow     text COLLATE "C" NOT NULL,
    version      text NOT NULL,
    shard        integer NOT NULL,
    state        text COLLATE "C" NOT NULL,
    cancelling   boolean NOT NULL,
    error        text NOT NULL,
    params       text NOT NULL,
    given        text NOT NULL, -- a JSON list
    span         text NOT NULL,
    parent_span  text NOT NULL,
    kind         text NOT NULL,
    cause        text NOT NULL, -- a record.Cause, or empty
    source       text COLLATE "C" NOT NULL, -- event:ID or run:ID, for a run that one of those started
    late         boolean NOT NULL,
    late_at      timestamptz,
    logical_date timestamptz NOT NULL,
    created_at   timestamptz NOT NULL,
    started_at   timestamptz,
    ended_at     timestamptz,
    reapplied    text NOT NULL DEFAULT '', -- a JSON object, or empty
    shelf        integer NOT NULL DEFAULT 0, -- above 0 while a queued run is kept out of its scheduler's memory
    stopping     text NOT NULL DEFAULT ''    -- a JSON list of record.Stopping, or empty
);
CREATE INDEX runs_of_workflow ON sluice.runs (workflow, id);
CREATE INDEX runs_by_date ON sluice.runs (workflow, logical_date, id);
CREATE INDEX runs_by_source ON sluice.runs (source, id) WHERE source <> '';
CREATE INDEX runs_in_state ON sluice.runs (state, id) WHERE state <> 'success';
CREATE INDEX runs_on_shelves ON sluice.runs (shard, workflow, shelf, created_at, id) WHERE shelf > 0;
CREATE INDEX runs_late_on_shelves ON sluice.runs (late_at) WHERE shelf > 0 AND NOT late AND late_at IS NOT NULL;

-- A task that has never left pending has no row. The spare room in each page lets an
-- update stay in it, and so leave the index alone.
CREATE TABLE sluice.tasks (
    run        uuid NOT NULL,
    task       text COLLATE "C" NOT NULL,
    item       integer NOT NULL, -- -1 for the task itself
    state      text NOT NULL,
    attempt    integer NOT NULL,
    failures   integer NOT NULL,
    losses     integer NOT NULL,
    worker     text NOT NULL,
    output     text NOT NULL,
    error      text NOT NULL,
    items      text NOT NULL,
    item_count integer NOT NULL,
    queued_at  timestamptz,
    started_at timestamptz,
    ended_at   timestamptz,
    standing   text NOT NULL, -- a record.Standing, or empty
    PRIMARY KEY (run, item, task)
) WITH (fillfactor = 70);

CREATE TABLE sluice.logs (
    run       uuid NOT NULL,
    id        bigint GENERATED ALWAYS AS IDENTITY, -- in order of commit, so it serves as a cursor
    task      text COLLATE "C" NOT NULL,
    item      integer NOT NULL,
    attempt   integer NOT NULL,
    seq       integer NOT NULL,
    logged_at timestamptz NOT NULL,
    text      text NOT NULL,
    PRIMARY KEY (run, id),
    UNIQUE (run, task, item, attempt, seq)
);

-- A tick whose run has been removed, so that no backfill takes it for one that never ran.
CREATE TABLE sluice.spent_ticks (
    workflow     text COLLATE "C" NOT NULL,
    logical_date timestamptz NOT NULL,
    state        text NOT NULL,
    PRIMARY KEY (workflow, logical_date)
);

-- Its one row lets one gateway at a time remove what is old.
CREATE TABLE sluice.retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    began_at timestamptz NOT NULL
);
INSERT INTO sluice.retention (began_at) VALUES (now());
