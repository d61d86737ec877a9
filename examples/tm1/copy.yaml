# bin/sluice-sim tm1 --model examples/tm1/model.yml -- bin/sluice run examples/tm1/copy.yaml
doc: Adds the stores' sales up by country, which is an attribute of each store.
tasks:
  by_country:
    type: tm1.copy
    retries: 2
    bedrock_params:
      param_set_mdx_list: ["{[Period].[Q1].Children}"]
      data_mdx_template: |
        SELECT {[Measure].[Units], [Measure].[Revenue]} ON COLUMNS,
          NON EMPTY {TM1FILTERBYLEVEL(TM1SUBSETALL([Store]), 0)} ON ROWS
        FROM [Sales] WHERE ([Period].[$Period], [Version].[Actual])
      target_cube_name: Country Sales
      target_clear_set_mdx_list: ["{[Version].[Actual]}", "{[Period].[Q1]}"]
      mapping_steps:
        - method: map_and_join
          joined_columns: [Country]
          mapping_mdx: |
            SELECT {[}ElementAttributes_Store].[Country]} ON 0, {TM1SUBSETALL([Store])} ON 1
            FROM [}ElementAttributes_Store]
          column_mapping: {Value: Country}
