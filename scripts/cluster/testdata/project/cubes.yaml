doc: Stages slices, adds them to a cube, and writes files from it.
tasks:
  load:
    type: tm1.from_csv
    tm1_connection: tm1_simulator
    source_directory: uploads
    mapping_steps:
      - {method: unpivot, id_vars: [Store, Measure], var_name: Period, value_name: Value}
    target_dim_mapping: {Version: Budget}
    target_cube_name: Sales
    clear_target: false
    increment: true
  export:
    type: tm1.to_csv
    needs: load
    tm1_connection: tm1_simulator
    param_set_mdx_list: ["{[Period].[Q1].Children}"]
    data_mdx_template: SELECT {[Measure].[Revenue]} ON 0, {[Store].[Oslo]} ON 1 FROM [Sales] WHERE ([Period].[$Period], [Version].[Budget])
    target_csv_output_dir: out
  show: {type: shell, needs: export, command: "grep -ohE '[0-9.]{4,}' out/*.csv | sort -n | xargs"}
  iris: {type: sql, connection: iris_simulator, sql: SELECT 1 AS one}
