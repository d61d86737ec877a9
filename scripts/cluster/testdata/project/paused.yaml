doc: Waits, with a file and a large value to carry over.
tasks:
  write: {type: shell, command: echo before > note}
  large: {type: echo, value: "{{ 'x' * 100000 }}"}
  wait: {type: sql.sensor, needs: [write, large], connection: stored, sql: SELECT count(*) FROM restored, poke_interval: 200ms}
  read: {type: shell, needs: wait, command: "echo $(cat note) {{ tasks.large.output | length }}"}
