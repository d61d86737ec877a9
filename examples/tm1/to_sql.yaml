# bin/sluice-sim tm1 --model examples/tm1/model.yml -- bin/sluice run examples/tm1/to_sql.yaml
doc: Replaces a table with the quarter's revenue, and adds it up.
tasks:
  export:
    type: tm1.to_sql
    sql_connection: local
    param_set_mdx_list: ["{[Period].[Q1].Children}"]
    data_mdx_template: |
      SELECT NON EMPTY {[Store].[All Stores].Children} ON 0
      FROM [Sales] WHERE ([Period].[$Period], [Version].[Actual], [Measure].[Revenue])
    target_table_name: store_revenue
  totals:
    type: sql
    needs: [export]
    connection: local
    sql: SELECT "Store", sum("Value") AS revenue FROM store_revenue GROUP BY 1 ORDER BY 1
