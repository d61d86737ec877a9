package main

import (
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const changedRows = 1000

const syncOrders = `tasks:
  sync: {type: sql.sync, source: {connection: data, table: changing}, connection: other, table: changing, watermark: updated_at}
`

// tableSync has n rows, which were stamped a second apart up to now. Each repeat changes a thousand of them, all over the table.
func tableSync() bench.Workload {
	figures := []bench.Figure{{Name: "sync", Unit: "ms"}, {Name: "sync:unchanged", Unit: "ms"}, {Name: "sync:first", Unit: "rows/s"}, {Name: "sync:memory", Unit: "MiB"}}
	var first float64
	repeat := 0
	return bench.Workload{Figures: figures, N: 10_000_000, Measure: func(n int) []float64 {
		pid := serving("sql-executor", sqlPort)
		run := func() { runOne("sync", "{}", 1) }
		if repeat == 0 {
			fillChanging(n)
			deploy("sync", syncOrders)
			first = float64(n) / bench.Millis(run) * 1000
			bench.PSQL(bench.OtherDSN(), "VACUUM changing", "CHECKPOINT")
		}
		repeat++
		note := fmt.Sprint("change ", repeat)
		bench.PSQL(bench.DSN(), fmt.Sprintf("UPDATE changing SET note = '%s', updated_at = now() WHERE id = ANY (ARRAY(SELECT generate_series(%d, %d, %d)))",
			note, repeat, n, n/changedRows))
		changed := bench.Millis(run)
		unchanged := bench.Millis(run)
		if copied := bench.PSQL(bench.OtherDSN(), "SELECT count(*) FROM changing WHERE note = '"+note+"'"); strings.TrimSpace(copied) != fmt.Sprint(changedRows) {
			bench.Fatal("%s of %d changes were copied", copied, changedRows)
		}
		return []float64{changed, unchanged, first, peakMiB(pid)}
	}}
}

func fillChanging(n int) {
	bench.FillOrders(1) // which makes the second database
	bench.PSQL(bench.DSN(), fmt.Sprintf(`CREATE TABLE changing AS
		SELECT i::bigint AS id, i %% 100000 AS customer, now() - (%d - i) * interval '1 second' AS updated_at, (i %% 100000 / 100.0)::numeric(12,2) AS amount,
		       i %% 20 AS quantity, i %% 2 = 0 AS paid, 'GB' AS country, 'order ' || i || ', standard delivery' AS note
		FROM generate_series(1, %[1]d) AS i`, n),
		"ALTER TABLE changing ADD PRIMARY KEY (id)", "CREATE INDEX ON changing (updated_at)", "VACUUM ANALYZE changing", "CHECKPOINT")
}
