doc: Unions a table with a data frame, and reads the result in Python. It needs pandas and pyarrow.
defaults: {connection: local}
tasks:
  archive:
    type: csv.load
    source: archive.csv
  releases:
    type: python
    file: films.py
    callable: releases
  all_films:
    type: sql.transform
    inputs:
      archive: "{{ tasks.archive.output }}"
      releases: "{{ tasks.releases.output }}"
    sql: SELECT title, rating FROM {{ archive }} UNION SELECT title, rating FROM {{ releases }}
  best:
    type: python
    file: films.py
    callable: best
    kwargs: {films: "{{ tasks.all_films.output }}", count: 3}
