scenarios:
  - name: nothing is totalled while the API is down
    tasks:
      claims: {error: answered 503 Service Unavailable}
    expect:
      state: failed
      tasks: {totals: upstream_failed}

  - name: the claims are totalled
    tasks:
      claims: {output: {row_count: 120}}
    expect:
      tasks: {totals: success}
