# bin/sluice-sim iris -- bin/sluice run examples/iris/declared_table.yaml
doc: Declares a table as an ORM's model would, appends five sales, and reads them back.
tags: [iris]
defaults: {connection: iris_default}
tasks:
  insert:
    type: sql.load
    table: AirflowDemo.ORMSales
    if_exists: append
    columns:
      id: integer primary key # the rows have none, so IRIS counts
      region: varchar(50)
      amount: float
      sale_date: datetime
    source:
      - {region: Region 1, amount: 12840.50, sale_date: "2025-12-01"}
      - {region: Region 2, amount: 47210.00, sale_date: "2025-12-02"}
      - {region: Region 3, amount: 8355.25, sale_date: "2025-12-03"}
      - {region: Region 4, amount: 30990.75, sale_date: "2025-12-04"}
      - {region: Region 5, amount: 21604.10, sale_date: "2025-12-05"}
  read:
    type: sql
    sql: SELECT * FROM {{ tasks.insert.output }} ORDER BY id
