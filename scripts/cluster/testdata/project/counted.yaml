on: {event: com.example.counted}
max_active_runs: 50
tasks:
  count: {type: sql, connection: local, sql: "INSERT INTO counted VALUES ({{ event.id }})"}
