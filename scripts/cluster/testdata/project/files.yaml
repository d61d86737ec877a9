doc: Passes files of every kind between executors.
tasks:
  append: {type: shell, command: "echo 2 >> rows.csv; mkdir out; echo $PWD/rows.csv"}
  parts: {type: shell, for_each: [1, 2, 3, 4, 5, 6], command: "cp {{ tasks.append.output }} out/{{ item }}.csv"}
  seen: {type: file.sensor, path: out/6.csv, needs: parts}
  load: {type: csv.load, connection: local, source: out/*.csv, needs: seen}
  fetch: {type: csv.fetch, urls: [./rows.csv], needs: append}
  make: {type: python, file: files.py, callable: make, kwargs: {fetched: "{{ tasks.fetch.output.ok[0] }}"}}
  read:
    type: python
    for_each: [1, 2, 3, 4]
    file: files.py
    callable: read
    kwargs: {note: "{{ tasks.make.output.note }}", frame: "{{ tasks.make.output.frame }}"}
  export: {type: csv.export, source: "{{ tasks.make.output.frame }}", path: out/frame.txt, needs: load}
  table:
    type: sql.transform
    connection: local
    inputs: {frame: "{{ tasks.make.output.frame }}"}
    sql: SELECT * FROM {{ frame }}
  large: {type: echo, value: "{{ 'x' * 400000 }}"}
  length: {type: echo, value: "{{ tasks.large.output | length }}"}
  mail:
    type: email
    to: ada@example.com
    subject: Files
    text: Attached.
    files: ["{{ tasks.fetch.output.ok }}", "{{ tasks.make.output.note }}", "{{ tasks.export.output }}"]
