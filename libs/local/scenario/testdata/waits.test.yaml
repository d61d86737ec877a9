scenarios:
  - name: a scheduled run starts at its interval's end, and takes only the event that fits
    date: 2027-05-03
    events:
      - {type: approved, after: 1h, data: {region: Asia, by: east}}
      - &approval {type: approved, after: 2h, data: {region: Europe, by: west}}
    tasks:
      landed: {ready_after: 25m, output: {n: 11}}
    expect:
      took: 2h30m
      tasks:
        morning: {took: 0s}
        landed: {attempts: 1, took: 30m, fields: {sql: "SELECT count(*) AS n FROM sales WHERE day = '2027-05-03'"}}
        copy: {fields: {command: copy Europe west}}
  - name: an output that until turns down times the sensor out
    events: [*approval]
    tasks: {landed: {output: {n: 3}}}
    expect: {took: 3h, tasks: {landed: {state: skipped, error: until is false}, copy: skipped}}
  - name: attempts time out, and back off
    events: [*approval]
    tasks: {copy: [never, {takes: 31m}, {takes: 30m}]}
    expect:
      tasks: {copy: {attempts: 3, took: 93m}}
      alerts: [{on: retry, to: alerts.example.com/Europe, after: 2h30m}, retry]
  - name: a fatal error is not retried
    events: [*approval]
    tasks: {copy: {error: refused, fatal: true}}
    expect: {state: failed, alerts: [], tasks: {copy: {attempts: 1, error: refused}}}
  - name: a variable turns a task off
    events: [*approval]
    variables: {enabled: false}
    expect: {tasks: {copy: skipped}}
  - name: the run times out
    expect: {state: failed, error: timed out, took: 3d, tasks: {approved: cancelled}}
  - name: the run's time-out stops a task
    events: [{<<: *approval, after: 71h50m}]
    tasks: {copy: never}
    expect: {state: failed, took: 3d, tasks: {copy: cancelled}}
  - name: an event starts it, and gives its params
    date: 2027-05-03 06:00
    event: {type: sales.corrected, data: {rows: 1, region: Asia}}
    events: [{type: approved, data: {region: Asia, by: east}}]
    expect: {tasks: {copy: {fields: {command: copy Asia east}}}}
  - name: an event is turned down
    event: {type: sales.corrected, data: {rows: 0}}
    expect: not_started
  - name: an event cannot be read
    event: sales.corrected
    expect: {state: not_started, error: dead letters}
