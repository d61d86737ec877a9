timeout: 3d
schedule: "0 5 * * *"
timetable: interval
on:
  - event: sales.corrected
    where: "{{ event.data.rows > 0 }}"
    params: {region: "{{ event.data.region }}"}
params: {region: Europe}
notify:
  retry: [{webhook: "https://alerts.example.com/{{ params.region }}"}]
tasks:
  morning: {type: wait, until: "06:30"}
  approved: {type: wait, needs: [morning], event: approved, where: "{{ event.data.region == params.region }}"}
  landed:
    type: sql.sensor
    needs: [approved]
    connection: warehouse
    sql: SELECT count(*) AS n FROM sales WHERE day = '{{ ds }}'
    until: "{{ row.N > 10 }}"
    poke_interval: 10m
    timeout: 1h
    soft_fail: true
  copy:
    type: shell
    needs: [landed]
    if: "{{ var.value.get('enabled', 'true') }}"
    command: copy {{ params.region }} {{ tasks.approved.output.data.by }}
    timeout: 30m
    retries: 2
    retry_delay: 1m
    retry_backoff: 2
