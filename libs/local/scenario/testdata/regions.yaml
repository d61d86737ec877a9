pools: {cube: 2}
params: {regions: [north, south, east]}
tasks:
  each:
    type: workflow
    for_each: "{{ params.regions }}"
    workflow: region
    params: {name: "{{ item }}"}
    pool: cube
    timeout: 5h
  all:
    type: echo
    value: "{{ tasks.each.output | map(attribute='state') | list }}"
