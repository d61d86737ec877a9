-- +goose Up

-- The catalogue of custom operators. A workflow keeps its own copy of what it needs from one.
CREATE TABLE sluice.operators (
    name     text PRIMARY KEY,
    origin   text NOT NULL,
    bundle   text NOT NULL, -- with path, the record.Folder of its operators folder
    path     text NOT NULL,
    metadata text NOT NULL  -- an operator.Operator
);
