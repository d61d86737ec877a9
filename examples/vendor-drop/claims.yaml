doc: |
  Takes each workbook that a vendor leaves on SFTP into a checked table, once, and mails a summary as a workbook.
  It needs the connections `vendor` (sftp) and `smtp_default`. vendor.yaml plays the vendor:

      export SLUICE_CONN_VENDOR='sftp://user:password@host?host_key=…' SLUICE_CONN_SMTP_DEFAULT=smtp://…
      sluice run vendor.yaml
      sluice run claims.yaml      # once for each file that is there. `sluice up` goes on watching

on:
  - files: {connection: vendor, path: out/claims-*.xlsx}
    existing: run
    poke_interval: 2s             # a real vendor's server would prefer the defaults
    stable_for: 2s

params:
  to: {type: string, default: finance@example.com}

defaults: {retries: 2, retry_delay: 1s}

tasks:
  load:
    type: excel.load
    source: "{{ event.data.file }}"
    connection: local
    table: raw.claims
    if_exists: append
    once_per: file
    file_column: source_file
    columns: {amount: "numeric(12,2)"}
    rejects: {table: raw.claims_rejects, at_most: 1%}
    checks:
      - rows: {at_least: 1}
      - unique: [claim_id]
      - not_null: [claim_id, amount]
      - every: amount >= 0

  archive:
    type: file.move
    needs: load
    source: "{{ event.data.file }}"
    to: {connection: vendor, path: done/}

  summary:
    type: excel.export
    needs: load
    if: "{{ tasks.load.output.row_count > 0 }}"
    connection: local
    path: claims-summary.xlsx
    sheets:
      By payer: |
        SELECT payer, count(*) AS claims, sum(amount) AS amount FROM raw.claims
        WHERE source_file = {{ event.data.file.name }} GROUP BY payer ORDER BY payer
      Rejected: SELECT line, reason, text FROM raw.claims_rejects WHERE file = {{ event.data.file.name }} ORDER BY line

  mail:
    type: email
    to: "{{ params.to }}"
    subject: "{{ event.data.file.name }}: {{ tasks.load.output.row_count }} claims loaded, {{ tasks.load.output.rejected }} rejected"
    files: "{{ tasks.summary.output }}"
