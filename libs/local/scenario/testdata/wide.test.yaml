scenarios:
  - name: nothing passes a wide task once slots stand free for it
    tasks: {first: {takes: 1h}, wide: {takes: 1h}}
    expect: {took: 2h1m, tasks: {size: {output: 100000}}}
  - name: a pool with no slots holds its tasks for ever
    pools: {db: 0}
    expect: {state: running, tasks: {first: pending, elsewhere: success}}
