-- +goose Up

ALTER TABLE sluice.runs
    ADD COLUMN shelf    integer NOT NULL DEFAULT 0, -- above 0 while a queued run is kept out of its scheduler's memory
    ADD COLUMN stopping text NOT NULL DEFAULT '';   -- a JSON list of record.Stopping, or empty
CREATE INDEX runs_on_shelves ON sluice.runs (shard, workflow, shelf, created_at, id) WHERE shelf > 0;
CREATE INDEX runs_late_on_shelves ON sluice.runs (late_at) WHERE shelf > 0 AND NOT late AND late_at IS NOT NULL;

-- A deaf scheduler cannot reach NATS, and leaves the shards to those that can.
ALTER TABLE sluice.schedulers ADD COLUMN deaf boolean NOT NULL DEFAULT false;
