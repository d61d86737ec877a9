doc: Notes that it has begun, and goes on when the test says so.
params: {dir: {type: string}}
tasks:
  hold: {type: shell, command: "echo begun >> {{ params.dir }}/log; until [ -e {{ params.dir }}/go ]; do sleep 0.05; done; echo kept > kept"}
  after: {type: shell, needs: hold, command: cat kept}
