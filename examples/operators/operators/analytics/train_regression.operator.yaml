title: Train a regression
doc: Fits one column to all the others, and registers the model with MLflow.
type: analytics
powered_by: sklearn
inputs:
  target: {doc: The column to predict.}
  model_name: string
