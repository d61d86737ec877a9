-- Sluice's own database, and one for your tables. Neither role can reach the other's.
\getenv state_password STATE_PASSWORD
\getenv data_password DATA_PASSWORD
CREATE ROLE sluice LOGIN PASSWORD :'state_password';
CREATE ROLE etl LOGIN PASSWORD :'data_password';
CREATE DATABASE sluice OWNER sluice;
CREATE DATABASE data OWNER etl;
REVOKE ALL ON DATABASE sluice, data FROM PUBLIC;

-- Sluice sets these in each session. Behind a transaction pooler it cannot, and needs them here.
ALTER ROLE sluice SET enable_seqscan = off;
ALTER ROLE sluice SET enable_bitmapscan = off;
ALTER ROLE sluice SET jit = off;
ALTER ROLE sluice SET plan_cache_mode = force_generic_plan;
ALTER ROLE sluice SET synchronous_commit = on;
