on: {event: com.example.traced}
defaults: {connection: local}
tasks:
  flaky: {type: sql, sql: "SELECT 1 / (nextval('tries') - 1)", retries: 1, retry_delay: 100ms}
  wait: {type: sql.sensor, needs: flaky, sql: SELECT count(*) FROM arrivals, poke_interval: 200ms}
  write: {type: sql, needs: wait, sql: INSERT INTO arrivals VALUES (2)}
