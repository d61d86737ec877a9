-- +goose Up

-- A pool named connection:ID holds that connection to its max_connections.
CREATE TABLE sluice.pools (
    name  text PRIMARY KEY,
    slots integer NOT NULL,
    doc   text NOT NULL DEFAULT ''
);

CREATE TABLE sluice.slots (
    run          uuid NOT NULL,
    task         text COLLATE "C" NOT NULL,
    item         integer NOT NULL,
    pool         text COLLATE "C" NOT NULL,
    ticket       timestamptz NOT NULL,
    workflow     text NOT NULL,
    shard        integer NOT NULL,
    size         integer NOT NULL,
    priority     bigint NOT NULL,
    logical_date timestamptz NOT NULL,
    granted      boolean NOT NULL DEFAULT false,
    reserved     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (run, task, item, pool)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX slots_in_line ON sluice.slots (pool, granted, reserved DESC, priority DESC, logical_date, ticket, item);

-- Whoever changes a pool's slots calls this first, once, with all the pools that it will change.
-- +goose StatementBegin
CREATE FUNCTION sluice.lock_pools(names text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    key integer;
BEGIN
    FOR key IN SELECT DISTINCT hashtext(name) FROM unnest(names) AS name ORDER BY 1 LOOP
        PERFORM pg_advisory_xact_lock(x'736c7569'::integer, key);
    END LOOP;
END
$$;
-- +goose StatementEnd

-- Serves each pool's line in order, and returns the inbox rows that tell the tasks' shards.
-- Nothing passes a request that does not fit, and once slots stand free for one it stays
-- first, so a wide task is never overtaken for ever.
-- +goose StatementBegin
CREATE FUNCTION sluice.grant_slots(names text[]) RETURNS TABLE (to_shard integer, inbox_row uuid) LANGUAGE plpgsql AS $$
DECLARE
    pool_name text;
    capacity  bigint;
    used      bigint;
    next      sluice.slots;
BEGIN
    FOREACH pool_name IN ARRAY coalesce(names, '{}') LOOP
        -- A pool that has been removed limits nothing.
        capacity := coalesce((SELECT p.slots FROM sluice.pools p WHERE p.name = pool_name), 1::bigint << 62);
        SELECT coalesce(sum(size), 0) INTO used FROM sluice.slots WHERE pool = pool_name AND granted;
        CONTINUE WHEN used >= capacity;
        FOR next IN
            SELECT * FROM sluice.slots WHERE pool = pool_name AND NOT granted
            ORDER BY reserved DESC, priority DESC, logical_date, ticket, item
        LOOP
            EXIT WHEN used >= capacity;
            -- In a pool that has shrunk below a task's size, that task runs alone.
            IF used > 0 AND used + next.size > capacity THEN
                UPDATE sluice.slots SET reserved = true
                WHERE (run, task, item, pool) = (next.run, next.task, next.item, next.pool) AND NOT reserved;
                EXIT;
            END IF;
            used := used + next.size;
            UPDATE sluice.slots SET granted = true WHERE (run, task, item, pool) = (next.run, next.task, next.item, next.pool);
            INSERT INTO sluice.inbox (id, shard, kind, workflow, payload)
            VALUES (gen_random_uuid(), next.shard, 'grant', next.workflow, json_build_object(
                'verb', 'grant',
                'to', json_build_object('id', next.run, 'workflow', next.workflow, 'shard', next.shard),
                'slot', json_build_object('run', next.run, 'task', next.task, 'item', next.item, 'pool', next.pool, 'ticket', next.ticket)))
            RETURNING shard, id INTO to_shard, inbox_row;
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;
-- +goose StatementEnd
