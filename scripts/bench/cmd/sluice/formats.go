package main

import (
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

//go:embed load_with_polars.py
var polarsScript string

const sshPort = 40

// versusLoad times a load into a new table, and then a peer that fills an empty one with the same rows. peer returns its own time in ms.
func versusLoad(name string, size int, task func(n int) string, peer func(n int) float64) bench.Workload {
	figures := []bench.Figure{{Name: name, Unit: "rows/s"}, {Name: name + ":peer", Unit: "rows/s"}, {Name: name + ":memory", Unit: "MiB"}}
	count := bench.OrdersIn(bench.DSN())
	return bench.Workload{Figures: figures, N: size, Measure: func(n int) []float64 {
		pid := serving("csv-loader", loaderPort)
		deploy(name, "tasks: {load: {connection: data, table: orders, "+task(n)+"}}")
		bench.PSQL(bench.DSN(), "DROP TABLE IF EXISTS orders")
		own := bench.RowRate(n, func() { runOne(name, "{}", 1) }, count)
		bench.PSQL(bench.DSN(), "DROP TABLE orders", "CREATE TABLE orders "+bench.OrdersColumns)
		var ms float64
		bench.RowRate(n, func() { ms = peer(n) }, count)
		return []float64{own, float64(n) / ms * 1000, peakMiB(pid)}
	}}
}

func formatLoads() []bench.Workload {
	loading := func(kind, extension string) func(int) string {
		return func(n int) string { return fmt.Sprintf("type: %s.load, source: %q", kind, ordersAs(extension, n)) }
	}
	piped := func(extension string) func(int) float64 {
		return func(n int) float64 {
			const pipe = `"$1" -c "COPY (FROM '$2') TO '/dev/stdout' (FORMAT csv, HEADER false)" | psql -X -c '\copy orders FROM STDIN (FORMAT csv)' "$3"`
			return bench.Millis(func() {
				bench.Run("pipe", nil, "sh", "-c", pipe, "sh", formatsProgram("duckdb"), ordersAs(extension, n), bench.DSN())
			})
		}
	}
	polars := func(n int) (ms float64) {
		bench.Must(fmt.Sscan(bench.Run("polars", nil, formatsProgram("python"), "-W", "ignore", "-c", polarsScript, "load", ordersAs("xlsx", n), bench.DSN()), &ms))
		return ms
	}
	return []bench.Workload{
		versusLoad("excel-load", 500_000, loading("excel", "xlsx"), polars),
		versusLoad("parquet-load", bench.OrdersRows, loading("parquet", "parquet"), piped("parquet")),
		versusLoad("json-load", bench.OrdersRows, loading("json", "jsonl"), piped("jsonl")),
		versusLoad("sftp-load", bench.OrdersRows, fromSFTP, fetchAndCopy),
		checkedLoad(),
	}
}

func formatsProgram(name string) string { return bench.Cached("formats/bin/" + name) }

// ordersAs has the peers write the orders in another format, unless they already have.
func ordersAs(extension string, n int) string {
	source := bench.OrdersFile(n)
	path := strings.TrimSuffix(source, "csv") + extension
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if extension == "xlsx" {
		bench.Run("convert", nil, formatsProgram("python"), "-c", polarsScript, "write", source, path)
	} else {
		bench.Run("convert", nil, formatsProgram("duckdb"), "-c", fmt.Sprintf("COPY (SELECT * REPLACE (amount::decimal(12,2) AS amount) FROM '%s') TO '%s'", source, path))
	}
	return path
}

// startSSH runs OpenSSH's server for the current user, who signs in with the server's own key.
var startSSH = sync.OnceValue(func() (key string) {
	key = folder("ssh") + "/key"
	bench.Run("ssh-keygen", nil, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	sshd := bench.Must(exec.LookPath("sshd")) // it insists on being started by its full path
	bench.Start("sshd", nil, sshd, "-D", "-e", "-f", "/dev/null", "-h", key, "-o", "ListenAddress "+address(sshPort), "-o", "PidFile none",
		"-o", "AuthorizedKeysFile "+key+".pub", "-o", "StrictModes no", "-o", "Subsystem sftp internal-sftp")
	bench.Await("sshd", 10*time.Millisecond, 10*time.Second, func() bool { return isListening(sshPort) })
	read := func(path string) string { return strings.TrimSpace(string(bench.Must(os.ReadFile(path)))) }
	settings := url.Values{"host_key": {read(key + ".pub")}, "private_key": {read(key)}}
	uri := "sftp://" + bench.Must(user.Current()).Username + "@" + address(sshPort) + "?" + settings.Encode()
	call("PUT", "/connections/vendor", "text/plain", uri)
	return key
})

func fromSFTP(n int) string {
	startSSH()
	return fmt.Sprintf("type: csv.load, source: {connection: vendor, path: %q}", bench.OrdersFile(n))
}

func fetchAndCopy(n int) float64 {
	defer os.Remove("fetched.csv")
	return bench.Millis(func() {
		bench.Run("sftp", nil, "sftp", "-q", "-F", "/dev/null", "-i", startSSH(), "-P", bench.Port(sshPort), "-o", "StrictHostKeyChecking no", "-o", "UserKnownHostsFile /dev/null",
			"127.0.0.1:"+bench.OrdersFile(n), "fetched.csv")
		bench.PSQL(bench.DSN(), `\copy orders FROM 'fetched.csv' (FORMAT csv, HEADER)`)
	})
}

// checkedLoad has the same load without checks for its peer.
func checkedLoad() bench.Workload {
	plain := func(n int) string { return fmt.Sprintf("type: csv.load, source: %q", bench.OrdersFile(n)) }
	checked := func(n int) string {
		return plain(n) + ", checks: [{rows: {at_least: 1}}, {unique: id}, {not_null: [id, amount]}, {every: amount >= 0}]"
	}
	return versusLoad("checked-load", bench.OrdersRows, checked, func(n int) float64 {
		bench.PSQL(bench.DSN(), "DROP TABLE orders")
		deploy("unchecked-load", "tasks: {load: {connection: data, table: orders, "+plain(n)+"}}")
		return bench.Millis(func() { runOne("unchecked-load", "{}", 1) })
	})
}
