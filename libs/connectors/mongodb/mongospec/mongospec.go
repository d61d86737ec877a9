// Package mongospec declares the connection type mongodb. Only Python tasks use it, so it has no driver.
package mongospec

import (
	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// Connector is MongoDB's. Its extras are pymongo's to check.
var Connector = &connection.Connector{
	Name: "mongodb", Title: "MongoDB", Guide: "operators.md#dave_sdk",
	Example:     "mongodb://user:password@host:27017/database",
	Address:     connection.Address{Host: "Host", Port: 27017, Schema: "Database"},
	OtherExtras: connection.KeepExtras,
}
