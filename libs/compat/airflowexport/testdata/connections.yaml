mail:
  conn_type: smtp
  description: null
  extra: null
  host: mail.example.test
  login: null
  password: null
  port: null
  schema: null
warehouse:
  conn_type: postgres
  description: null
  extra: '{"max_connections": 5}'
  host: db.example.test
  login: etl
  password: "p@ss #$\xE9"
  port: 5432
  schema: sales
