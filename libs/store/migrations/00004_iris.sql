-- +goose Up

-- The connections that are to IRIS. Schedulers cannot read connections, and route tasks by this.
CREATE TABLE sluice.iris_connections (id text PRIMARY KEY);
