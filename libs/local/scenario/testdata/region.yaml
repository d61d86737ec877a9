params: {name: {type: string}}
tasks:
  pause: {type: wait, for: 1h}
  greet: {type: echo, needs: [pause], value: "hello {{ params.name }} from {{ conn.cube.host }}"}
