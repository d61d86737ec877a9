doc: Plays the vendor of claims.yaml, and leaves a workbook of 200 claims for each day. One in each has no amount yet.

params:
  days: {type: array, items: {type: integer}, default: [1]}

tasks:
  send:
    type: excel.export
    for_each: "{{ params.days }}"
    connection: local
    path: {connection: vendor, path: "out/claims-{{ item }}.xlsx"}
    sql: |
      SELECT {{ item }} * 1000 + n AS claim_id, (ARRAY['Acme', 'Birch', 'Cedar'])[1 + n % 3] AS payer, date '2026-03-01' + n % 28 AS served_on,
             CASE n WHEN 77 THEN 'to follow' ELSE (n * 1.25)::text END AS amount
      FROM generate_series(1, 200) AS n
