scenarios:
  - name: the first run ships everything
    tasks:
      newest: {output: {rows: [{id: 3}]}}
    expect:
      remembered: {last_id: 3}
      tasks:
        ship: {fields: {sql: {contains: "id > 0 AND id <= 3"}}}
        report: {output: Shipped up to order 3. The last success was never.}

  - name: a later run goes on from the cursor
    date: 2026-03-05
    state: {last_id: 3}
    previous: {date: 2026-03-02}
    tasks:
      newest: {output: {rows: [{id: 6}]}}
    expect:
      remembered: {last_id: 6}
      tasks:
        ship: {fields: {sql: {contains: "id > 3 AND id <= 6"}}}
        report: {output: Shipped up to order 6. The last success was 2026-03-02.}

  - name: a failure leaves the cursor
    state: {last_id: 3}
    tasks:
      newest: {output: {rows: [{id: 6}]}}
      ship: fail
    expect: {state: failed, remembered: {}}
