package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const pathRows = 1_000_000

// A rowPath is one way in which rows reach a table or a file, by a task and by the database's own tool.
type rowPath struct {
	// task has the task's fields.
	task string
	tool func()
	// reset comes before either, and count after.
	reset func()
	count func() int
}

// paths are the workloads that set a task beside the database's own tool.
func paths() []bench.Workload {
	return []bench.Workload{
		besideTool("csv-postgres", "csv-loader", csvToPostgres),
		besideTool("csv-replace", "csv-loader", csvReplace),
		besideTool("postgres-postgres", "sql-executor", postgresToPostgres),
		besideTool("one-connection", "sql-executor", withinOneConnection),
		besideTool("merge", "sql-executor", mergeOfATenth),
		besideTool("csv-sqlite", "csv-loader", csvToSQLite),
		besideTool("csv-mariadb", "csv-loader", csvToMariaDB),
		besideTool("postgres-mariadb", "sql-executor", postgresToMariaDB),
		besideTool("mariadb-postgres", "sql-executor", mariaDBToPostgres),
		besideTool("mariadb-file", "csv-loader", mariaDBToFile),
	}
}

// besideTool times a path's tool, and right after that its task.
func besideTool(name, executor string, prepare func(n int) rowPath) bench.Workload {
	prefix := "paths:" + name
	figures := []bench.Figure{
		{Name: prefix, Unit: "rows/s"}, {Name: prefix + ":tool", Unit: "rows/s"}, {Name: prefix + ":ratio", Unit: "times the tool"},
		{Name: prefix + ":cpu", Unit: "times the tool"}, {Name: prefix + ":memory", Unit: "MiB"},
	}
	port := map[string]int{"csv-loader": loaderPort, "sql-executor": sqlPort}[executor]
	return bench.Workload{Figures: figures, N: pathRows, Measure: func(n int) []float64 {
		pid := serving(executor, port)
		path := prepare(n)
		deploy(name, "tasks: {move: {"+path.task+"}}")
		toolRate, toolCPU := path.measure(n, path.tool)
		forgetPeak(pid)
		rate, cpu := path.measure(n, func() { runOne(name, "{}", 1) })
		return []float64{rate, toolRate, rate / toolRate, cpu / toolCPU, peakMiB(pid)}
	}}
}

// measure returns the rows a second of move, and the processor time that clients and servers took for it.
func (p rowPath) measure(n int, move func()) (rate, cpu float64) {
	p.reset()
	bench.PSQL(bench.DSN(), "CHECKPOINT")
	var ms float64
	cpu = bench.CPUSeconds(func() { ms = bench.Millis(move) })
	if moved := p.count(); moved != n {
		bench.Fatal("%d of %d rows were moved", moved, n)
	}
	return float64(n) / ms * 1000, cpu
}

// forgetPeak has peakMiB count from now.
func forgetPeak(pid int) {
	bench.Check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0o600))
}

// shell runs a script with some arguments, and returns what it printed.
func shell(script string, args ...string) string {
	return bench.Run("shell", nil, "bash", append([]string{"-o", "pipefail", "-c", script, "bash"}, args...)...)
}

// Each of these fills a database's table of orders when it is first needed.
var postgresOrders, mariaDBOrders sync.Once

func needPostgresOrders(n int) { postgresOrders.Do(func() { bench.FillOrders(n) }) }

func needMariaDBOrders(n int) {
	mariaDBOrders.Do(func() { inMariaDB(loadIntoMariaDB("orders", bench.OrdersFile(n))) })
}

func counting(query func(sql string) string) func() int {
	return func() int { return bench.Must(strconv.Atoi(query("SELECT count(*) FROM moved"))) }
}

func intoPostgres(dsn, task string, tool func()) rowPath {
	query := func(sql string) string { return bench.PSQL(dsn, sql) }
	return rowPath{task: task + ", table: moved", tool: tool, reset: func() { query("DROP TABLE IF EXISTS moved") }, count: counting(query)}
}

func intoMariaDB(task string, tool func()) rowPath {
	reset := func() { inMariaDB("DROP TABLE IF EXISTS moved") }
	return rowPath{task: task + ", connection: maria, table: moved", tool: tool, reset: reset, count: counting(inMariaDB)}
}

const (
	createMoved  = "CREATE TABLE moved " + bench.OrdersColumns
	loadOfOrders = "type: sql.load, source: {connection: data, table: orders}"
)

func loadOfFile(n int) string { return fmt.Sprintf("type: csv.load, source: %q", bench.OrdersFile(n)) }

func copyOfFile(n int) string {
	return `\copy moved FROM '` + bench.OrdersFile(n) + `' (FORMAT csv, HEADER)`
}

func csvToPostgres(n int) rowPath {
	return intoPostgres(bench.DSN(), loadOfFile(n)+", connection: data", func() { bench.PSQL(bench.DSN(), createMoved, copyOfFile(n)) })
}

func csvReplace(n int) rowPath {
	path := intoPostgres(bench.DSN(), loadOfFile(n)+", connection: data, if_exists: replace", func() {
		bench.PSQL(bench.DSN(), "BEGIN", "DELETE FROM moved", copyOfFile(n), "COMMIT")
	})
	needPostgresOrders(n)
	path.reset = func() {
		bench.PSQL(bench.DSN(), "DROP TABLE IF EXISTS moved", "CREATE TABLE moved AS TABLE orders", "VACUUM ANALYZE moved")
	}
	return path
}

func postgresToPostgres(n int) rowPath {
	needPostgresOrders(n)
	return intoPostgres(bench.OtherDSN(), loadOfOrders+", connection: other", func() {
		shell(`psql -X "$1" -c '\copy orders TO STDOUT (FORMAT binary)' | psql -X "$2" -c "$3" -c '\copy moved FROM PSTDIN (FORMAT binary)'`,
			bench.DSN(), bench.OtherDSN(), createMoved)
	})
}

func withinOneConnection(n int) rowPath {
	needPostgresOrders(n)
	return intoPostgres(bench.DSN(), loadOfOrders+", connection: data", func() { bench.PSQL(bench.DSN(), "CREATE TABLE moved AS TABLE orders") })
}

// mergeOfATenth merges a table into one that has a primary key. Of a hundred rows, nine differ and one is new.
func mergeOfATenth(n int) rowPath {
	const merge = `MERGE INTO moved t USING orders n ON t.id = n.id
		WHEN MATCHED AND t IS DISTINCT FROM n THEN UPDATE SET customer = n.customer, placed = n.placed, amount = n.amount,
			quantity = n.quantity, paid = n.paid, country = n.country, note = n.note
		WHEN NOT MATCHED THEN INSERT VALUES (n.id, n.customer, n.placed, n.amount, n.quantity, n.paid, n.country, n.note)`
	needPostgresOrders(n)
	return rowPath{
		task: "type: sql.merge, source: {connection: data, table: orders}, connection: data, table: moved, keys: [id]",
		tool: func() { bench.PSQL(bench.DSN(), merge) },
		reset: func() {
			bench.PSQL(bench.DSN(), "DROP TABLE IF EXISTS moved", `CREATE TABLE moved AS
				SELECT id, customer, placed, amount, CASE WHEN id % 10 = 0 THEN 0 ELSE quantity END AS quantity, paid, country, note
				FROM orders WHERE id % 100 <> 0`, "ALTER TABLE moved ADD PRIMARY KEY (id)", "VACUUM ANALYZE moved")
		},
		count: counting(func(sql string) string { return bench.PSQL(bench.DSN(), sql+" WHERE quantity > 0") }),
	}
}

func sqliteFile() string { return folder("sqlite") + "/bench.db" }

func csvToSQLite(n int) rowPath {
	run := func(commands ...string) string {
		return bench.Run("sqlite3", nil, "sqlite3", append([]string{sqliteFile()}, commands...)...)
	}
	return rowPath{
		task:  loadOfFile(n) + ", connection: lite, table: moved",
		tool:  func() { run(createMoved, ".import --csv --skip 1 "+bench.OrdersFile(n)+" moved") },
		reset: func() { bench.Check(os.RemoveAll(sqliteFile())) },
		count: counting(func(sql string) string { return run(sql) }),
	}
}

func csvToMariaDB(n int) rowPath {
	return intoMariaDB(loadOfFile(n), func() { inMariaDB(loadIntoMariaDB("moved", bench.OrdersFile(n))) })
}

func postgresToMariaDB(n int) rowPath {
	needPostgresOrders(n)
	return intoMariaDB(loadOfOrders, func() {
		shell(`psql -X "$1" -c '\copy orders TO STDOUT (FORMAT csv, HEADER)' | `+mariaClient()+` bench -e "$2"`, bench.DSN(), loadIntoMariaDB("moved", "/dev/stdin"))
	})
}

func selectFromMariaDB() string { return mariaClient() + " --quick bench -e 'SELECT * FROM orders'" }

func mariaDBToPostgres(n int) rowPath {
	needMariaDBOrders(n)
	return intoPostgres(bench.DSN(), "type: sql.load, source: {connection: maria, table: orders}, connection: data", func() {
		shell(selectFromMariaDB()+` | psql -X "$1" -c "$2" -c '\copy moved FROM PSTDIN'`, bench.DSN(), createMoved)
	})
}

func mariaDBToFile(n int) rowPath {
	needMariaDBOrders(n)
	file := folder("exports") + "/moved.csv"
	return rowPath{
		task:  fmt.Sprintf("type: csv.export, source: {connection: maria, table: orders}, path: %q", file),
		tool:  func() { shell(selectFromMariaDB()+` --column-names >"$1" && sync "$1"`, file) },
		reset: func() { bench.Check(os.RemoveAll(file)) },
		count: bench.RowsIn(file),
	}
}
