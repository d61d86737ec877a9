-- +goose Up

-- Its one row lets one gateway at a time remove what is old.
CREATE TABLE sluice.retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    began_at timestamptz NOT NULL
);
INSERT INTO sluice.retention (began_at) VALUES (now());

-- A tick whose run has been removed, so that no backfill takes it for one that never ran.
CREATE TABLE sluice.spent_ticks (
    workflow     text COLLATE "C" NOT NULL,
    logical_date timestamptz NOT NULL,
    state        text NOT NULL,
    PRIMARY KEY (workflow, logical_date)
);

CREATE TABLE sluice.bundles (
    key          text PRIMARY KEY, -- in the artifact store
    unused_since timestamptz
);

ALTER TABLE sluice.versions ADD COLUMN unused_since timestamptz;
CREATE INDEX run_keys_by_run ON sluice.run_keys (run);
