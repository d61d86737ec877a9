# make run-iris
doc: Runs the other examples in this folder.
tags: [iris]
defaults: {type: workflow, connection: iris_default}
tasks:
  raw_sql: {workflow: raw_sql}
  declared_table: {workflow: declared_table}
  bulk_sales: {workflow: bulk_sales}
  sensors: {workflow: sensors, needs: [bulk_sales]}
  sales_report: {workflow: sales_report, needs: [sensors]}
  summary:
    type: sql
    needs: [sales_report]
    sql: SELECT * FROM AirflowDemo.RegionalSummary ORDER BY ReportDate DESC, Region
