doc: |
  Makes up a day's sales with pandas, and loads them into IRIS. It needs pandas and pyarrow. To try it on the simulator:
  sluice-sim iris -- sluice run examples/synthetic-sales/synthetic_sales.yaml
params:
  rows: {type: integer, minimum: 1, default: 500}
defaults: {connection: iris_default}
tasks:
  generate:
    type: python
    file: generate.py
    kwargs: {rows: "{{ params.rows }}"}
  load:
    type: sql.load
    source: "{{ tasks.generate.output }}"
    table: Demo.SyntheticSales
    replace_where: sale_date = TO_DATE({{ ds }}, 'YYYY-MM-DD')
  by_region:
    type: sql
    sql: |
      SELECT region, COUNT(*) AS sales, SUM(amount) AS revenue FROM {{ tasks.load.output }}
      WHERE sale_date = TO_DATE({{ ds }}, 'YYYY-MM-DD') GROUP BY region ORDER BY region
