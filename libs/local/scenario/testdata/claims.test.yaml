scenarios:
  - name: a file on a connection starts a run, and may be its source
    file: claims-2026-03-01.csv
    expect:
      tasks: {say: {output: 2026-03-01 out/claims-2026-03-01.csv}}
  - name: the entry that matches takes the file
    file: east/a.csv
    expect:
      tasks: {say: {output: 2030-01-01 /srv/in/east/a.csv}}
  - name: where leaves a file out
    file: {name: claims-2026-03-01.csv, size: 1000}
    expect: {state: not_started}
  - name: an unfinished upload starts nothing
    file: claims-2026-03-01.csv.part
    expect: {state: not_started}
  - name: a look-alike event starts nothing
    event: {type: sluice.file.arrived.v1, data: {file: {name: a.csv}}}
    expect: {state: not_started}
