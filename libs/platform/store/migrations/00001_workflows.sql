-- +goose Up

CREATE TABLE sluice.versions (
    version      text PRIMARY KEY, -- a hash of the two columns below
    source       text NOT NULL,    -- as the author wrote it
    compiled     text NOT NULL,    -- a workflow.Workflow
    created_at   timestamptz NOT NULL DEFAULT now(),
    unused_since timestamptz
);

-- Its one row counts changes to workflows and pools. Its lock puts them in that order.
CREATE TABLE sluice.catalog (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    edition  bigint NOT NULL
);
INSERT INTO sluice.catalog (edition) VALUES (0);

-- A workflow that is removed keeps its row, so that schedulers hear of it and its pause survives.
CREATE TABLE sluice.workflows (
    id           text PRIMARY KEY,
    version      text NOT NULL REFERENCES sluice.versions,
    origin       text NOT NULL,
    revision     text NOT NULL,
    doc          text NOT NULL,
    tags         text[] NOT NULL,
    deployed_at  timestamptz NOT NULL,
    edition      bigint NOT NULL,      -- of the catalog, when the row last changed
    removed      boolean NOT NULL DEFAULT false,
    paused       boolean NOT NULL DEFAULT false,
    schedule     text NOT NULL,
    active_since timestamptz NOT NULL, -- when it got this schedule, or was last resumed
    starts_on    jsonb NOT NULL,       -- for each type of event, the last that came before it was listed
    awaits       text[] NOT NULL,      -- the types that a task waits for in any version, since runs keep theirs
    pool_needs   jsonb NOT NULL        -- for each pool, the most slots that one task takes
);
CREATE INDEX workflows_by_edition ON sluice.workflows (edition);

-- How far a workflow has got through its schedule, and through the events.
CREATE TABLE sluice.progress (
    workflow   text PRIMARY KEY,
    last_due   timestamptz,
    was_once   boolean NOT NULL DEFAULT false, -- whether that run was of @once
    last_event bigint NOT NULL DEFAULT 0
);

-- Each time that a workflow got another version or revision.
CREATE TABLE sluice.deployments (
    workflow    text COLLATE "C" NOT NULL,
    edition     bigint NOT NULL,
    version     text NOT NULL,
    revision    text NOT NULL,
    deployed_at timestamptz NOT NULL,
    PRIMARY KEY (workflow, edition)
);

-- What is wrong with the files of the folder that `sluice up` serves.
CREATE TABLE sluice.load_problems (
    place    integer PRIMARY KEY,
    file     text NOT NULL,
    line     integer NOT NULL,
    "column" integer NOT NULL,
    message  text NOT NULL
);

-- The catalogue of custom operators. A workflow keeps its own copy of what it needs from one.
CREATE TABLE sluice.operators (
    name     text PRIMARY KEY,
    origin   text NOT NULL,
    bundle   text NOT NULL, -- with path, the record.Folder of its operators folder
    path     text NOT NULL,
    metadata text NOT NULL  -- an operator.Operator
);

CREATE TABLE sluice.bundles (
    key          text PRIMARY KEY, -- in the artifact store
    unused_since timestamptz
);
