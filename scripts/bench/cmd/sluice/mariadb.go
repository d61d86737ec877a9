package main

import (
	"os/user"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

// mariaOrders is bench.OrdersColumns for MariaDB, whose timestamp is another type.
const mariaOrders = "(id bigint, customer int, placed datetime, amount decimal(12,2), quantity int, paid boolean, country text, note text)"

func mariaURI() string { return "mariadb://root@" + address(mariaPort) + "/bench" }

// mariaClient is the command of MariaDB's own client.
func mariaClient() string {
	return "mariadb --no-defaults --host=127.0.0.1 --port=" + bench.Port(mariaPort) + " --user=root --local-infile --batch --skip-column-names"
}

// startMariaDB runs a server that has as much memory as Postgres, and syncs each commit too.
var startMariaDB = sync.OnceFunc(func() {
	common := []string{
		"--no-defaults", "--user=" + bench.Must(user.Current()).Username, "--datadir=" + folder("mariadb"),
		"--skip-name-resolve", "--innodb-buffer-pool-size=1G", "--innodb-log-file-size=1G",
	}
	bench.Run("mariadb-install", nil, "mariadb-install-db", append(common, "--skip-test-db", "--auth-root-authentication-method=normal")...)
	bench.Start("mariadbd", nil, "mariadbd", append(common, "--socket=socket", "--bind-address=127.0.0.1", "--port="+bench.Port(mariaPort))...)
	bench.Await("mariadbd", 10*time.Millisecond, time.Minute, func() bool { return isListening(mariaPort) })
	shell(mariaClient() + " -e 'CREATE DATABASE bench CHARACTER SET utf8mb4'")
})

// inMariaDB runs some SQL, and returns what it printed.
func inMariaDB(sql string) string {
	startMariaDB()
	return shell(mariaClient()+` bench -e "$1"`, sql)
}

// loadIntoMariaDB is the SQL that makes a table from a file of orders.
func loadIntoMariaDB(table, path string) string {
	return "CREATE TABLE " + table + " " + mariaOrders + "; LOAD DATA LOCAL INFILE '" + path + "' INTO TABLE " + table +
		` FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES
		(id, customer, placed, amount, quantity, @paid, country, note) SET paid = @paid IN ('true', 't')`
}
