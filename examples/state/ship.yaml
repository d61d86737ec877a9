doc: Ships the orders that are new since the last run, and remembers how far it got. Run it several times.
defaults: {connection: local}
tasks:
  # This stands in for the system that takes the orders.
  trade:
    type: sql
    sql: |
      CREATE TABLE IF NOT EXISTS web_orders (id bigserial PRIMARY KEY);
      CREATE TABLE IF NOT EXISTS shipments (id bigint PRIMARY KEY);
      INSERT INTO web_orders SELECT FROM generate_series(1, 3)
  newest:
    type: sql
    needs: trade
    sql: SELECT max(id) AS id FROM web_orders
  ship:
    type: sql
    sql: |
      INSERT INTO shipments SELECT id FROM web_orders
      WHERE id > {{ state.get('last_id', 0) }} AND id <= {{ tasks.newest.output.rows[0].id }}
      ON CONFLICT DO NOTHING
    remember: {last_id: "{{ tasks.newest.output.rows[0].id }}"}
  report:
    type: echo
    needs: ship
    value: "Shipped up to order {{ state.last_id }}. The last success was {{ previous.ds if previous else 'never' }}."
