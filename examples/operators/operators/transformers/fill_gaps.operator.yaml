title: Fill gaps
doc: Drops the rows that have a gap, or fills it with the column's mean.
type: transformer
powered_by: pandas
inputs:
  strategy: {values: [drop, mean], default: mean}
