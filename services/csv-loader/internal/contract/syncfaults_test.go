package contract_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A churn changes a PostgreSQL table at random. Each of its writers has its own rows, and keeps transactions open for a while.
type churn struct {
	*database
	random  *rand.Rand
	writers []*pgx.Conn
}

func newChurn(source *database, seed uint64) *churn {
	c := &churn{database: source, random: rand.New(rand.NewPCG(seed, 1))}
	for range 3 {
		conn, err := pgx.Connect(source.Context(), source.uri)
		if err != nil {
			source.Fatal(err)
		}
		source.Cleanup(func() { _ = conn.Close(context.Background()) })
		c.writers = append(c.writers, conn)
		c.send(conn, "BEGIN")
	}
	return c
}

func (c *churn) send(conn *pgx.Conn, sql string) {
	if _, err := conn.Exec(c.Context(), sql); err != nil {
		c.Error(err)
	}
}

// step stamps a row up to ten minutes before its commit, to the second so that some are tied, or not at all.
func (c *churn) step() {
	writer := c.random.IntN(len(c.writers))
	id := c.random.IntN(60)*len(c.writers) + writer
	stamp := fmt.Sprintf("date_trunc('second', now()) - interval '%d minutes'", c.random.IntN(11))
	if c.random.IntN(10) == 0 {
		stamp = "NULL"
	}
	sql := fmt.Sprintf("INSERT INTO orders VALUES (%d, 'v%d', %s) ON CONFLICT (id) DO UPDATE SET name = excluded.name, at = excluded.at", id, c.random.IntN(1000), stamp)
	switch c.random.IntN(8) {
	case 0:
		sql = fmt.Sprintf("DELETE FROM orders WHERE id = %d", id)
	case 1:
		sql = "COMMIT; BEGIN"
	}
	c.send(c.writers[writer], sql)
}

func TestASyncEndsEqualToItsSourceThroughKills(t *testing.T) {
	for seed, name := range []string{pg, maria, lite, irisDB} {
		t.Run(name, func(t *testing.T) {
			source, target := onPostgreSQL(t), servers[name](t)
			role, reader := source.newAccount()
			source.sql("CREATE TABLE orders (id int PRIMARY KEY, name text, at timestamptz)", "GRANT SELECT ON orders TO "+role,
				"INSERT INTO orders SELECT i, 'old', now() - i * interval '1 hour' FROM generate_series(1, 300) i",
				"ALTER ROLE "+role+" SET timezone = 'America/Los_Angeles'")
			variants := map[string]fields{"t": {"deletes": "remove"}, "versions": {"deletes": "mark", "history": true}}
			attempt := func(ctx context.Context, table string) error {
				k := target.task()
				k.Connections["erp"] = reader.uri
				_, err := k.attempt(ctx, "sql.sync", syncing(plus(variants[table], fields{"table": table, "source": fields{"connection": "erp", "table": "orders"}})))
				return err
			}

			changes := newChurn(source, uint64(seed))
			for range 15 {
				var syncs sync.WaitGroup
				for table := range variants {
					ctx, kill := context.WithTimeout(t.Context(), time.Duration(changes.random.Int64N(int64(120*time.Millisecond))))
					syncs.Go(func() {
						defer kill()
						if err := attempt(ctx, table); err != nil && ctx.Err() == nil {
							t.Error(err)
						}
					})
				}
				for range 25 {
					changes.step()
				}
				syncs.Wait()
			}
			for _, writer := range changes.writers {
				changes.send(writer, "COMMIT")
			}

			for table := range variants {
				if err := attempt(t.Context(), table); err != nil {
					t.Fatal(err)
				}
			}
			want := source.cells(source.sql("SELECT id, name FROM orders ORDER BY id"))
			target.want(copied, want...)
			from, to := target.quote("_valid_from"), target.quote("_valid_to")
			target.want("SELECT id, name FROM versions WHERE "+to+" IS NULL ORDER BY id", want...)
			target.want(fmt.Sprintf("SELECT a.id FROM versions a JOIN versions b ON a.id = b.id AND a.%[1]s < b.%[1]s WHERE a.%[2]s IS NULL OR a.%[2]s > b.%[1]s", from, to))
		})
	}
}

func TestASyncDeletesNothingAfterAScanThatIsCutOff(t *testing.T) {
	d := onPostgreSQL(t)
	d.sql("CREATE TABLE stored AS SELECT i AS id, i * 100 AS at, 1 AS divisor FROM generate_series(1, 5000) i",
		"CREATE VIEW orders AS SELECT id / divisor AS id, at FROM stored")
	removing := syncing(fields{"keys": "id", "deletes": "remove"})
	d.wantSync(removing, "5000 0 0 = 5000")
	d.sql("DELETE FROM stored WHERE id = 1", "UPDATE stored SET divisor = 0 WHERE id = 4000")
	_ = d.task().fails("sql.sync", removing, "division by zero")
	d.want("SELECT count(*) FROM t", "5000")
}

func TestASyncOfASchemaFailsOnlyTheTableThatIsWrong(t *testing.T) {
	d := onPostgreSQL(t)
	d.sql(`CREATE SCHEMA sales; CREATE TABLE sales.kept (id int PRIMARY KEY, at int); INSERT INTO sales.kept VALUES (1, 1);
		CREATE TABLE sales.dropped AS TABLE sales.kept; CREATE TABLE sales.broken AS TABLE sales.kept`)
	whole := fields{"source": fields{"connection": "db", "tables": "sales.*"}, "schema": "raw", "watermark": "at", "rename": fields{"only here": "note"}}
	syncAll := func() (failed []string) {
		for _, step := range d.task().steps("sql.sync", whole) {
			k := d.task()
			k.Step, _ = json.Marshal(step.Data)
			if _, err := k.attempt(t.Context(), "sql.sync", whole); err != nil {
				failed = append(failed, err.Error())
			}
		}
		return failed
	}
	if failed := syncAll(); failed != nil {
		t.Fatal(failed)
	}
	d.sql(`DROP TABLE sales.dropped; ALTER TABLE sales.broken DROP at; INSERT INTO sales.kept VALUES (2, 2);
		CREATE TABLE sales."New One" AS SELECT 5 AS id, 5 AS at, 'x' AS "only here"`)
	if failed := syncAll(); !slices.Equal(failed, []string{"table \"sales\".\"broken\": `watermark` names \"at\", but the columns are [\"id\"]"}) {
		t.Errorf("these failed: %q", failed)
	}
	d.want(`SELECT (SELECT count(*) FROM raw.kept) AS kept, (SELECT count(*) FROM raw.dropped) AS dropped, (SELECT note FROM raw."New One")`, "2|1|x")
}
