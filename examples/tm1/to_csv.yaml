# bin/sluice-sim tm1 --model examples/tm1/model.yml -- bin/sluice run examples/tm1/to_csv.yaml
doc: Writes a file of the actuals for each month.
tasks:
  export:
    type: tm1.to_csv
    param_set_mdx_list: ["{[Period].[Q1].Children}"]
    data_mdx_template: |
      SELECT {[Measure].Members} ON 0, {[Store].Members} ON 1
      FROM [Sales] WHERE ([Period].[$Period], [Version].[Actual])
    skip_zeros: true
    target_csv_output_dir: out
