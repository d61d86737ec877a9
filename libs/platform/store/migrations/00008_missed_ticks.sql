-- +goose Up

-- Ticks in a row that a schedule passed over. All times are logical dates.
CREATE TABLE sluice.missed_ticks (
    workflow    text COLLATE "C" NOT NULL,
    first_date  timestamptz NOT NULL,
    last_date   timestamptz NOT NULL,
    next_date   timestamptz NOT NULL, -- of the tick after them. If that is missed too, the row grows
    ticks       bigint NOT NULL,
    without_run bigint NOT NULL,      -- those that no backfill has made up for
    reason      text NOT NULL,
    expression  text NOT NULL,        -- with the two below, the schedule as it was then
    timezone    text NOT NULL,
    is_interval boolean NOT NULL,
    noticed_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workflow, first_date)
);
CREATE INDEX missed_ticks_by_end ON sluice.missed_ticks (workflow, next_date);
CREATE INDEX missed_ticks_by_age ON sluice.missed_ticks (noticed_at);
