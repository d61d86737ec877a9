package connection

import (
	"os"
	"slices"
	"strings"
)

// Prefixes start the environment variables that define connections, the winner first.
var Prefixes = []string{"SLUICE_CONN_", "AIRFLOW_CONN_"}

// InEnvironment reports whether a variable defines the connection, whose id is of letters, digits and _.
func InEnvironment(id string) bool {
	return slices.ContainsFunc(Prefixes, func(prefix string) bool { return os.Getenv(prefix+strings.ToUpper(id)) != "" })
}
