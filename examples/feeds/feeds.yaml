doc: |
  Fetches three feeds, and mails those that have rows. As it is, it reads the files in samples/ and sends nothing.
  To fetch from a server and mail through the connection smtp_default:

      sluice run feeds.yaml --param server=https://example.com/feeds --param to=team@example.com

schedule: "@daily"

params:
  server: {type: string, default: "", pattern: "^(https?://.+)?$"}
  to: {type: string, default: ""}

macros:
  # `| raw` lets whoever starts a run choose the server.
  feed(name): "{% if params.server %}{{ params.server | raw }}{% else %}./samples{% endif %}/{{ name }}"

tasks:
  fetch:
    type: csv.fetch
    urls:
      - "{{ feed('prices.csv') }}"
      - "{{ feed('crosswalk.csv') }}"
      - "{{ feed('unlisted.csv') }}"
    retries: 2
    retry_delay: 5m

  check:
    type: branch
    choose: "{{ 'updated' if tasks.fetch.output.ok else 'file_not_found' if tasks.fetch.output.not_found else 'no_update' }}"

  no_update:
    type: noop
    needs: [check]

  file_not_found:
    type: echo
    needs: [check]
    value: "Not found: {{ tasks.fetch.output.not_found | map(attribute='name') | join(', ') }}"

  updated:
    type: echo
    needs: [check]
    value: "Updated: {{ tasks.fetch.output.ok | map(attribute='name') | join(', ') }}"

  mail:
    type: email
    if: "{{ params.to != '' }}"
    to: "{{ params.to }}"
    subject: "Feeds of {{ ds }}"
    text: "{{ tasks.updated.output }}"
    files: "{{ tasks.fetch.output.ok }}"
