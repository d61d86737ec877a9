doc: Keeps a copy of a table in step with its source, with each version of its rows. Run it several times.
defaults: {connection: local}
tasks:
  # This stands in for the system that owns the table, which would be on a connection of its own.
  trade:
    type: sql
    sql: |
      CREATE TABLE IF NOT EXISTS erp_orders (id bigserial PRIMARY KEY, status text, updated_at timestamptz);
      DELETE FROM erp_orders WHERE status = 'shipped';
      UPDATE erp_orders SET status = 'shipped', updated_at = now() WHERE id IN (SELECT id FROM erp_orders ORDER BY id LIMIT 2);
      INSERT INTO erp_orders (status, updated_at) SELECT 'open', now() FROM generate_series(1, 5)
  orders:
    type: sql.sync
    needs: trade
    source: {connection: local, table: erp_orders}
    table: raw.orders
    watermark: updated_at
    deletes: mark
    history: true
    checks:
      - not_null: status
  show:
    type: sql
    sql: SELECT id, status, _valid_from, _valid_to, _deleted_at FROM {{ tasks.orders.output }} ORDER BY id, _valid_from
