pools: {db: 2}
tasks:
  first: {type: shell, command: a, pool: db, priority: 9}
  wide: {type: shell, command: b, pool: db, pool_slots: 2}
  pause: {type: wait, for: 1m}
  urgent: {type: shell, command: c, needs: [pause], pool: db, priority: 5}
  after_urgent: {type: wait, needs: [urgent], for: 1m}
  elsewhere: {type: shell, command: d, pool: on_the_server, pool_slots: 100}
  large: {type: echo, value: "{{ 'x' * 100000 }}"}
  size: {type: echo, value: "{{ tasks.large.output | length }}"}
