# bin/sluice-sim tm1 --model examples/tm1/model.yml -- bin/sluice run examples/tm1/copy_elements.yaml
doc: Starts the forecast from the actuals, in two cubes.
tasks:
  seed_forecast:
    type: tm1.copy_elements
    cube_names: [Sales, Country Sales]
    param_set_mdx_list: ["{[Version].[Actual]}", "{[Period].[Q1].Children}"]
    target_clear_set_mdx_list: ["{[Version].[Forecast]}"]
    mapping_steps:
      - {method: replace, mapping: {Version: {Actual: Forecast}}}
