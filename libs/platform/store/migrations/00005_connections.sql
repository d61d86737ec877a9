-- +goose Up

CREATE TABLE sluice.connections (
    id        text PRIMARY KEY,
    encrypted bytea NOT NULL
);

-- The connections that are to IRIS. Schedulers cannot read connections, and route tasks by this.
CREATE TABLE sluice.iris_connections (id text PRIMARY KEY);

CREATE TABLE sluice.variables (
    id        text PRIMARY KEY, -- the variable's name
    encrypted bytea NOT NULL
);
