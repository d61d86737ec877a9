-- +goose Up

-- The newest format that the scheduler knows. One of release 0.1.0 leaves the default.
ALTER TABLE sluice.schedulers ADD COLUMN format integer NOT NULL DEFAULT 1;

-- The format of a scheduler that has left the request for a newer one, or 0.
ALTER TABLE sluice.inbox ADD COLUMN too_new_for integer NOT NULL DEFAULT 0;
