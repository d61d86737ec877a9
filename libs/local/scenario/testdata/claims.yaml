on:
  - files: {connection: vendor, path: out/claims-*}
    existing: run
    where: event.data.file.size < 1000
    logical_date: "{{ event.data.file.name[7:17] }}"
  - {files: /srv/in/*/*.csv, existing: skip}
tasks:
  load: {type: csv.load, source: "{{ event.data.file }}", connection: local, table: claims, if_exists: append}
  say: {type: echo, value: "{{ ds }} {{ event.data.file.path }}"}
