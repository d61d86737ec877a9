title: Predict
doc: Adds a column with the predictions of a registered model.
type: analytics
powered_by: mlflow
inputs:
  model_name: string
