package sqlite

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"reflect"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sluice-workflows/sluice/libs/connectors/sqlite/sqlitespec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// connect takes the path from the host, the schema or both, as Airflow's forms have it.
func connect(c connection.Connection) (*sql.DB, error) {
	var settings sqlitespec.Settings
	if err := sqlitespec.Connector.Read(c, &settings); err != nil {
		return nil, err
	}
	path := filepath.Join(c.Host, c.Schema)
	if path == "" || path == ":memory:" {
		return nil, errors.New("it names no file; write sqlite:////absolute/path.db or sqlite:///relative/path.db")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + settings.Mode}
	return sql.Open("sqlite", address.String())
}

// interrupter reaches for the connection's handle, since the driver stops a query only until
// its first row, and offers no way to do so later.
func interrupter(conn *sql.Conn) (func(), error) {
	var handle uintptr
	err := conn.Raw(func(driverConn any) error {
		field := reflect.Indirect(reflect.ValueOf(driverConn)).FieldByName("db")
		if field.Kind() != reflect.Uintptr {
			return errors.New("this version of the SQLite driver hides its handle")
		}
		handle = uintptr(field.Uint())
		return nil
	})
	return func() {
		thread := libc.NewTLS()
		defer thread.Close()
		sqlite3.Xsqlite3_interrupt(thread, handle)
	}, err
}
