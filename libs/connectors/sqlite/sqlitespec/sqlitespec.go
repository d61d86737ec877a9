// Package sqlitespec declares the connection type sqlite.
package sqlitespec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Settings say how the file is opened.
type Settings struct {
	Mode string `json:"mode" enum:"ro,rw,rwc" default:"rwc" doc:"ro only reads, rw refuses a missing file, and rwc creates it."`
}

// Connector is SQLite's.
var Connector = &connection.Connector{
	Name: "sqlite", Title: "SQLite", Guide: "databases.md#connections",
	Example:  "sqlite:////absolute/path.db",
	Address:  connection.Address{Host: "File", IsFile: true},
	Settings: reflect.TypeFor[Settings](),
	Ignored:  connection.WithSQLHookExtras(),
	Queue:    tasks.SQLQueue, Database: true, Test: "opens the file",
}
