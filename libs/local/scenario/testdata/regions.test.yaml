scenarios:
  - name: real children share a pool
    connections: &connections {cube: "http://cube.example.com"}
    expect:
      took: 2h
      tasks:
        each: {items: 3}
        each[2]: {fields: {params: {name: east}}, output: {tasks: {greet: {output: hello east from cube.example.com}}}}
        all: {output: [success, success, success]}
  - name: a smaller pool
    connections: *connections
    pools: {cube: 1}
    expect: {took: 3h}
  - name: a child's task fails
    connections: *connections
    tasks: {region/greet: {error: no cube}}
    expect: {state: failed, tasks: {each: {error: "greet: no cube"}, all: upstream_failed}}
  - name: given children hold their slots, and time out
    tasks:
      each: {takes: 3h}
      each[2]: never
    expect:
      state: failed
      took: 8h
      tasks:
        each[0]: {state: success, output: {workflow: region, state: success}}
        each[2]: {error: timed out after 5h}
  - name: no items
    params: {regions: []}
    expect: {tasks: {each: skipped, all: skipped}}
