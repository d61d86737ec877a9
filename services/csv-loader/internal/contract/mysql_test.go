package contract_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/testing/mysqltest"
)

// The tests share one server of each. Those that change a global setting must not be parallel.
var (
	mariaDBAddress = mysqltest.MariaDB.Shared()
	mySQLAddress   = mysqltest.MySQL.Shared()
)

func onMariaDB(t *testing.T) *database {
	return createOn(t, "mysql", "mariadb://root@"+mariaDBAddress(t))
}
func onMySQL(t *testing.T) *database { return createOn(t, "mysql", "mysql://root@"+mySQLAddress(t)) }

func (d *database) isMariaDB() bool { return strings.HasPrefix(d.uri, "mariadb:") }

// setGlobal changes a setting of the server's until the test ends.
func (d *database) setGlobal(name, value string) {
	d.Helper()
	before := d.cells(d.sql("SELECT @@GLOBAL." + name + " AS setting"))[0]
	if strings.Trim(before, "0123456789") != "" {
		before = "'" + before + "'"
	}
	d.sql("SET GLOBAL " + name + " = " + value)
	d.Cleanup(func() { d.sql("SET GLOBAL " + name + " = " + before) })
}

// mysqlContract is what MySQL and MariaDB must do besides the contract of every database.
var mysqlContract = cases{
	"a silent session is ended":                           func(d *database) { d.want("SELECT @@wait_timeout AS seconds", "50") },
	"a transform that reads its table through a function": readThroughFunction,
	"a function of another database does not count":       functionOfAnotherDatabase,
	"bits are booleans and numbers":                       bitsAreNumbers,
	"zero dates can be made NULL":                         zeroDates,
	"no global setting changes a value":                   globalSettings,
	"a transform keeps its query's collation":             transformKeepsCollation,
	"the server's sql_mode is only added to":              sqlModeIsKept,
	"declared types do not round":                         declaredTypesDoNotRound,
	"the ledger's SQL lets an account append":             accountAppendsWithLedger,
	"logins and grants":                                   mysqlLogins,
	"what cannot be made safe is refused":                 mysqlRefusals,
}

func TestMariaDB(t *testing.T) {
	run(t, onMariaDB, contract, writingContract, checkingContract, syncContract, mysqlContract)
}

func TestMariaDBThatRequiresPrimaryKeys(t *testing.T) {
	onMariaDB(t).setGlobal("innodb_force_primary_key", "ON")
	run(t, onMariaDB, cases{"load": valuesSurvive, "replace": replaceFollowsColumns, "merge": merge, "transform": transformAndCleanUp})
}

func TestMySQLWithDigitalOceansSettings(t *testing.T) {
	admin := onMySQL(t)
	admin.setGlobal("sql_require_primary_key", "ON")
	admin.setGlobal("sql_mode", "'ANSI,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION,NO_ZERO_DATE,NO_ZERO_IN_DATE,STRICT_ALL_TABLES'")
	fresh := func(t *testing.T) *database {
		d := onMySQL(t)
		d.beforeCreate = "SET sql_generate_invisible_primary_key = ON; " // since most of the tests' own tables have no key
		return d
	}
	run(t, fresh, contract, writingContract, checkingContract, syncContract, mysqlContract)
}

func TestMySQLWithAzuresSettings(t *testing.T) {
	admin := onMySQL(t)
	admin.setGlobal("sql_generate_invisible_primary_key", "ON")
	admin.setGlobal("local_infile", "ON")
	run(t, onMySQL, writingContract)
}

func mysqlLogins(d *database) {
	d.task().must("csv.load", d.loading("a,b\n1,2\n", "fail"))
	d.sql("DROP USER IF EXISTS reader", "CREATE USER reader IDENTIFIED BY 'right'", "GRANT SELECT ON t TO reader")
	d.task().must("csv.load", d.reshaping("c,d\n3,4\n"))
	open(d.T, d.kind, strings.Replace(d.uri, "root@", "reader:right@", 1)).want("SELECT * FROM t", "3|4")
	d.want("SHOW TABLES", "t")

	wrong := open(d.T, d.kind, strings.Replace(d.uri, "root@", "reader:s3cret@", 1))
	if err := wrong.task().fails("sql", fields{"sql": "SELECT 1"}, `connection "db"`, "refused"); !fault.IsPermanent(err) || strings.Contains(err.Error(), "s3cret") {
		d.Errorf("got %v, want a permanent error without the password", err)
	}
}

func mysqlRefusals(d *database) {
	d.sql("CREATE TABLE t (a int PRIMARY KEY, b int) ENGINE=MyISAM", "CREATE PROCEDURE p() BEGIN IF 1 THEN SELECT CASE WHEN 1 THEN 7 END AS n; END IF; END; DO 1")
	d.want("CALL p()", "7")
	file := d.loading("a,b\n1,2\n", "append")
	_ = d.task().fails("csv.load", file, "MyISAM")
	_ = d.task().fails("sql", fields{"sql": "DROP TABLE t", "exactly_once": true}, "commits on DROP")
	_ = d.task().fails("sql", fields{"sql": "SET NAMES gbk; SELECT {{ 'a' }}"}, "cannot be placed safely")
	_ = d.task().fails("sql", fields{"sql": "LOAD DATA LOCAL INFILE '" + file["source"].(string) + "' INTO TABLE t"})
	_ = d.task().fails("sql", fields{"sql": "SET autocommit = 0; DO 1", "autocommit": true}, "never commits")
	d.want("SELECT * FROM t")
}

func functionOfAnotherDatabase(d *database) {
	server := d.uri[:strings.LastIndex(d.uri, "/")]
	createOn(d.T, d.kind, server).sql("CREATE FUNCTION most() RETURNS int READS SQL DATA RETURN (SELECT MAX(id) FROM t)")
	d.task().must("csv.load", d.loading("id\n1\n", "fail"))
	d.task().must("csv.load", d.reshaping("other\n2\n"))
	d.want("SELECT * FROM t", "2")
}
