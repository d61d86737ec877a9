-- Sluice's own database, and one for your tables. Neither role can reach the other's.
\getenv state_password STATE_PASSWORD
\getenv data_password DATA_PASSWORD
CREATE ROLE sluice LOGIN PASSWORD :'state_password';
CREATE ROLE etl LOGIN PASSWORD :'data_password';
CREATE DATABASE sluice OWNER sluice;
CREATE DATABASE data OWNER etl;
REVOKE ALL ON DATABASE sluice, data FROM PUBLIC;
