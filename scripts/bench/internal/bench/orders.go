package bench

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// OrdersRows is the default size of the workloads that move orders.
const OrdersRows = 2000000

// OrdersColumns defines a table for the rows of OrdersFile.
const OrdersColumns = "(id bigint, customer int, placed timestamp, amount numeric(12,2), quantity int, paid boolean, country text, note text)"

// PSQL runs commands in one database, and returns what they printed.
func PSQL(dsn string, commands ...string) string {
	args := []string{"-XqAt", "-v", "ON_ERROR_STOP=1", dsn}
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	return Run("psql", nil, "psql", args...)
}

// OtherDSN is the address of a second database on the same server, which FillOrders makes.
func OtherDSN() string { return strings.TrimSuffix(DSN(), "postgres") + "other" }

// FillOrders leaves n rows in the table orders, and none in the second database.
func FillOrders(n int) {
	if PSQL(DSN(), "SELECT 1 FROM pg_database WHERE datname = 'other'") == "" {
		PSQL(DSN(), "CREATE DATABASE other")
	}
	PSQL(OtherDSN(), "DROP TABLE IF EXISTS orders")
	PSQL(DSN(), "DROP TABLE IF EXISTS orders", "CREATE TABLE orders "+OrdersColumns,
		`\copy orders FROM '`+OrdersFile(n)+`' (FORMAT csv, HEADER)`, "VACUUM ANALYZE orders")
}

// RowRate times move, after a checkpoint, and has count confirm that it moved n rows.
func RowRate(n int, move func(), count func() int) float64 {
	PSQL(DSN(), "CHECKPOINT")
	ms := Millis(move)
	if moved := count(); moved != n {
		Fatal("%d of %d rows were moved", moved, n)
	}
	return float64(n) / ms * 1000
}

// OrdersIn counts the rows of the table orders.
func OrdersIn(dsn string) func() int {
	return func() int { return Must(strconv.Atoi(PSQL(dsn, "SELECT count(*) FROM orders"))) }
}

// RowsIn counts the lines of a file, less its header.
func RowsIn(path string) func() int {
	return func() int { return Must(strconv.Atoi(strings.Fields(Run("wc", nil, "wc", "-l", path))[0])) - 1 }
}

// OrdersFile writes n rows, the same every time, unless it already has.
func OrdersFile(n int) string {
	path := fmt.Sprintf("%s/orders-%d.csv", Must(os.Getwd()), n)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	f := Must(os.Create(path))
	w := bufio.NewWriter(f)
	r := rand.New(rand.NewPCG(1, 2))
	countries := []string{"BR", "DE", "FR", "GB", "IN", "JP", "US"}
	fmt.Fprintln(w, "id,customer,placed,amount,quantity,paid,country,note")
	for i := range n {
		placed := time.Unix(1700000000+r.Int64N(30000000), 0).UTC().Format(time.DateTime)
		fmt.Fprintf(w, "%d,%d,%s,%.2f,%d,%t,%s,\"order %x, standard delivery\"\n", i+1, r.IntN(100000), placed,
			r.Float64()*1000, 1+r.IntN(20), r.IntN(2) == 0, countries[r.IntN(len(countries))], r.Uint32())
	}
	Check(w.Flush())
	Check(f.Sync())
	Check(f.Close())
	fmt.Fprintf(os.Stderr, "# %d rows of CSV are %d MB\n", n, Must(os.Stat(path)).Size()/1e6)
	return path
}
