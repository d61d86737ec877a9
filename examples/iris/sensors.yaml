# bin/sluice-sim iris -- bin/sluice run examples/iris/sensors.yaml
doc: Three ways to wait for data.
tags: [iris]
defaults: {type: sql.sensor, connection: iris_default, poke_interval: 1m}
tasks:
  # Remove this task where something else loads the sales.
  load: {type: workflow, workflow: bulk_sales}
  any_row:
    needs: [load]
    sql: SELECT 1 FROM ETL.Status WHERE RunDate = '{{ ds }}' AND Status = 'READY'
  about_so_many:
    needs: [load]
    sql: SELECT COUNT(*) FROM AirflowDemo.BulkSales WHERE CAST(sale_date AS DATE) = '{{ ds }}'
    expected_result: 150
    tolerance: 50
  with_parameters:
    needs: [load]
    sql: SELECT COUNT(*) FROM AirflowDemo.BulkSales WHERE sale_date >= :start AND sale_date < :end
    params: {start: "{{ ds }} 00:00:00", end: "{{ tomorrow_ds }} 00:00:00"}
    at_least: 100
