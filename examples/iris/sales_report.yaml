# bin/sluice-sim iris -- bin/sluice run examples/iris/sales_report.yaml
doc: Waits for the day's sales, and sums them up by region.
tags: [iris]
schedule: "0 5 * * *"
start_date: 2025-12-01
defaults: {connection: iris_default}
tasks:
  # Remove this task where something else loads the sales.
  load: {type: workflow, workflow: bulk_sales}
  wait_for_sales:
    type: sql.sensor
    needs: [load]
    sql: SELECT COUNT(*) FROM AirflowDemo.BulkSales WHERE CAST(sale_date AS DATE) = '{{ ds }}'
    expected_result: 200
    tolerance: 80
    poke_interval: 1m
    timeout: 6h
  create_summary:
    type: sql
    needs: [wait_for_sales]
    sql: |
      CREATE TABLE IF NOT EXISTS AirflowDemo.RegionalSummary (
        ReportDate DATE, Region VARCHAR(50), Transactions INTEGER, TotalRevenue DECIMAL(16,2), AvgDealSize DECIMAL(16,2))
  summarise:
    type: sql
    needs: [create_summary]
    # The statements share a transaction. Without %EXACT, grouping would turn Europe into EUROPE.
    sql: |
      DELETE FROM AirflowDemo.RegionalSummary WHERE ReportDate = TO_DATE('{{ ds }}', 'YYYY-MM-DD');

      INSERT INTO AirflowDemo.RegionalSummary
      SELECT TO_DATE('{{ ds }}', 'YYYY-MM-DD'), %EXACT(region), COUNT(*), SUM(amount), AVG(amount)
      FROM AirflowDemo.BulkSales
      WHERE CAST(sale_date AS DATE) = '{{ ds }}'
      GROUP BY %EXACT(region);

      SELECT * FROM AirflowDemo.RegionalSummary WHERE ReportDate = TO_DATE('{{ ds }}', 'YYYY-MM-DD') ORDER BY Region
