# bin/sluice-sim tm1 --model examples/tm1/model.yml -- bin/sluice run examples/tm1/from_csv.yaml
doc: Loads the budgets that the countries have sent, with a column for each month.
tasks:
  load:
    type: tm1.from_csv
    source_directory: uploads
    mapping_steps:
      - {method: unpivot, id_vars: [Store, Measure], var_name: Period, value_name: Value}
    target_dim_mapping: {Version: Budget}
    target_cube_name: Sales
    target_clear_set_mdx_list: ["{[Version].[Budget]}"]
