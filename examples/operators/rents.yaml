doc: |
  Reads a file, cleans it, trains a model and loads that again. It needs pandas, pyarrow, scikit-learn and mlflow.
  Add `defaults: {connections: [ID]}`, with a mongodb connection, to keep its frames in MongoDB.
tasks:
  read:
    type: operator
    name: csv_connector
    with: {path: flats.csv}
  clean:
    type: operator
    name: fill_gaps
    needs: [read]
    with: {strategy: drop}
  train:
    type: operator
    name: train_regression
    needs: [clean]
    with: {target: rent, model_name: rents}
  predict:
    type: operator
    name: predict
    needs: [clean]
    with: {model_name: "{{ tasks.train.output.model }}"}
