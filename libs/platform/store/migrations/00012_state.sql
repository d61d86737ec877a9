-- +goose Up

-- What workflows remember between runs, and the watermarks that their tasks last gave.
CREATE TABLE sluice.state (
    workflow text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    entry    text NOT NULL, -- a record.StateEntry, of which the other columns repeat what a write depends on
    revision text NOT NULL,
    as_of    timestamptz NOT NULL,
    by_hand  boolean NOT NULL,
    PRIMARY KEY (workflow, name)
);
