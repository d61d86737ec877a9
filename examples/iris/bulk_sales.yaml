# bin/sluice-sim iris -- bin/sluice run examples/iris/bulk_sales.yaml
doc: Loads made-up sales for the run's day in one batch, and then says that they are there. A rerun replaces that day's.
tags: [iris]
params:
  rows: {type: integer, default: 200}
defaults: {connection: iris_default}
tasks:
  generate:
    type: echo
    for_each: "{{ range(params.rows) | list }}"
    value:
      region: "{{ ['North America', 'South America', 'Europe', 'Asia-Pacific', 'Middle East', 'Africa'][item % 6] }}"
      amount: "{{ (1000000 + item * 7919317 % 11000000) / 100 }}"
      sale_date: "{{ ds }} {{ '%02d' % (item % 24) }}:00:00"
  load:
    type: sql.load
    source: "{{ tasks.generate.output }}"
    table: AirflowDemo.BulkSales
    columns: {id: integer primary key, region: varchar(50), amount: float, sale_date: datetime}
    replace_where: sale_date >= '{{ ds }} 00:00:00' AND sale_date < '{{ tomorrow_ds }} 00:00:00'
  # COUNT(*) sees uncommitted rows on IRIS. A row written after the commit is the signal to trust.
  flag:
    type: sql.merge
    needs: [load]
    source: [{RunDate: "{{ logical_date.date() }}", Status: READY}]
    table: ETL.Status
    keys: [RunDate]
