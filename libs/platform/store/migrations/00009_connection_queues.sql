-- +goose Up

-- The connections whose SQL tasks have an executor of their own, and its queue. Schedulers cannot read
-- connections, and route tasks by this. Release 0.1.0 reads and writes the table under its first name.
ALTER TABLE sluice.iris_connections ADD COLUMN queue text NOT NULL DEFAULT 'iris-executor';
CREATE VIEW sluice.connection_queues AS SELECT id, queue FROM sluice.iris_connections;
