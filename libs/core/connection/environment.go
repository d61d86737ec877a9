package connection

import (
	"os"
	"strings"
)

// Prefixes start the environment variables that define connections, the winner first.
var Prefixes = []string{"SLUICE_CONN_", "AIRFLOW_CONN_"}

// FromEnvironment returns the text of the variable that defines a connection, whose id is of letters, digits and _, or "".
func FromEnvironment(id string) string {
	for _, prefix := range Prefixes {
		if text := os.Getenv(prefix + strings.ToUpper(id)); text != "" {
			return text
		}
	}
	return ""
}

// InEnvironment reports whether a variable defines the connection.
func InEnvironment(id string) bool { return FromEnvironment(id) != "" }
