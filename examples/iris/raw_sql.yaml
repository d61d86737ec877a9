# bin/sluice-sim iris -- bin/sluice run examples/iris/raw_sql.yaml
doc: Creates a table, adds a row, and shows the rows in the log.
tags: [iris]
defaults: {connection: iris_default}
tasks:
  create_table:
    type: sql
    sql: |
      CREATE TABLE IF NOT EXISTS AirflowDemo.Test (
        ID INTEGER IDENTITY PRIMARY KEY,
        Message VARCHAR(200),
        RunDate TIMESTAMP DEFAULT CURRENT_TIMESTAMP)
  insert_row:
    type: sql
    needs: [create_table]
    sql: INSERT INTO AirflowDemo.Test (Message) VALUES ('Hello from Sluice')
  select_rows:
    type: sql
    needs: [insert_row]
    sql: SELECT ID, Message, RunDate FROM AirflowDemo.Test ORDER BY ID DESC
