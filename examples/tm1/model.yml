# The dimensions and cubes of the simulator, for the examples in this folder.
dimensions:
  Version: {elements: [Actual, Budget, Forecast]}
  Period:
    elements: [Jan, Feb, Mar]
    children: {Q1: [Jan, Feb, Mar]}
  Store:
    elements: [Oslo, Bergen, Malmo, "007"]
    children: {All Stores: [Oslo, Bergen, Malmo, "007"]}
    attributes:
      Country: {Oslo: Norway, Bergen: Norway, Malmo: Sweden, "007": Sweden}
  Country: {elements: [Norway, Sweden]}
  Measure: {elements: [Units, Revenue], strings: [Note]}
cubes:
  Sales:
    dimensions: [Version, Period, Store, Measure]
    cells:
      - [Actual, Jan, Oslo, Units, 12]
      - [Actual, Jan, Oslo, Revenue, 1500.5]
      - [Actual, Jan, Bergen, Revenue, 800]
      - [Actual, Feb, Oslo, Revenue, 1320]
      - [Actual, Feb, Malmo, Revenue, 640.25]
      - [Actual, Feb, Malmo, Note, closed for a week]
      - [Actual, Mar, "007", Revenue, 90]
  Country Sales:
    dimensions: [Version, Period, Country, Measure]
    cells:
      - [Actual, Jan, Sweden, Revenue, 999] # stale: the copy clears it
