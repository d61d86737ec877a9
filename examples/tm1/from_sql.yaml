# bin/sluice-sim tm1 --model examples/tm1/model.yml -- bin/sluice run examples/tm1/from_sql.yaml
doc: Loads the budget from a table, a month at a time.
tasks:
  budget:
    type: sql.load
    connection: local
    table: budget
    if_exists: replace
    source:
      - {month: Jan, store: Oslo, revenue: 1600}
      - {month: Feb, store: Oslo, revenue: 1400}
      - {month: Feb, store: "007", revenue: 100.5}
  load:
    type: tm1.from_sql
    needs: [budget]
    sql_connection: local
    param_set_mdx_list: ["{[Period].[Q1].Children}"]
    sql_query_template: SELECT month AS period, store, revenue AS value FROM budget WHERE month = '$Period'
    target_dim_mapping: {Version: Budget, Measure: Revenue}
    target_cube_name: Sales
    target_clear_set_mdx_list: ["{[Version].[Budget]}"]
