package tasks

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Query holds the fields that `sql` and `sql.transform` share.
type Query struct {
	Connection  string         `json:"connection" required:"true" doc:"The connection's id."`
	SQL         Code           `json:"sql" required:"true" file:"file" doc:"The SQL to run."`
	Params      *template.Dict `json:"params" doc:"Values for the :name parameters in the SQL."`
	PreQueries  []Code         `json:"pre_queries" doc:"Statements to run first, on the same connection."`
	PostQueries []Code         `json:"post_queries" doc:"Statements to run last, on the same connection."`
	Inputs      Inputs         `json:"inputs" doc:"Tables, frames or rows that the SQL reads, by the names that it uses for them."`
}

// SQL is the spec of `sql`.
type SQL struct {
	Query
	Autocommit  *bool `json:"autocommit" doc:"Whether each statement commits by itself. By default one does, and several share a transaction."`
	ExactlyOnce bool  `json:"exactly_once" doc:"Records the task in a ledger table in the same transaction, so that a retry never applies it twice."`
}

var sqlType = &Type{
	Name: "sql", Queue: SQLQueue, Class: Effect, Database: true, Output: RowsOutput, Spec: reflect.TypeFor[SQL](),
	Doc:       "Runs one or more SQL statements.",
	OutputDoc: "`columns`, `rows` and `row_count` of the last statement",
}

// Transform is the spec of `sql.transform`.
type Transform struct {
	Query
	Table string `json:"table" doc:"The table to replace. Without it the result is temporary."`
	Checking
}

var transformType = &Type{
	Name: "sql.transform", Queue: SQLQueue, Class: RepeatableWrite, Database: true, Output: TableOutput, Spec: reflect.TypeFor[Transform](),
	Doc:       "Stores the result of a query as a table.",
	OutputDoc: "a table",
}

// Load is the spec of `sql.load`.
type Load struct {
	Source       Dataset           `json:"source" required:"true" doc:"A table on any connection, a frame, or a list of rows."`
	Connection   string            `json:"connection" required:"true" doc:"The id of the connection to load into."`
	Table        string            `json:"table" doc:"The table to load. Without it the result is temporary."`
	IfExists     string            `json:"if_exists" enum:"fail,replace,append" default:"fail" doc:"What to do when the table exists."`
	ReplaceWhere Code              `json:"replace_where" doc:"A SQL condition: the rows that meet it are replaced, and the rest are kept."`
	Columns      map[string]string `json:"columns" doc:"Types for columns, by name. The others follow the source."`
	Adapting
	Replacing
	Checking
	Rejecting
}

// Adapting holds the fields that fit the rows of a table, a frame or a list to the table that takes them.
type Adapting struct {
	Nulls  []string          `json:"nulls" since:"2" doc:"Values that mean NULL, such as 0000-00-00."`
	Rename map[string]string `json:"rename" since:"2" doc:"New names for columns, by their names in the source."`
}

// Replacing holds the fields that let a load do harm to the table whose rows it replaces.
type Replacing struct {
	ChangeColumns bool `json:"change_columns" since:"2" doc:"Whether a replace may drop a column or change its kind, as from numbers to text."`
	AllowEmpty    bool `json:"allow_empty" since:"2" doc:"Whether a source with no rows may replace rows, and so only delete them."`
}

var loadType = &Type{
	Name: "sql.load", Queue: SQLQueue, Class: RepeatableWrite, Database: true, Output: TableOutput, Spec: reflect.TypeFor[Load](),
	Doc:       "Copies a table from any connection, a frame, or a list of rows, into a table.",
	OutputDoc: "a table",
}

// Merge is the spec of `sql.merge`.
type Merge struct {
	Source     Dataset           `json:"source" required:"true" doc:"A table on any connection, a frame, or a list of rows."`
	Connection string            `json:"connection" required:"true" doc:"The id of the connection that has the table."`
	Table      string            `json:"table" required:"true" doc:"The table to merge into. It is created if it does not exist."`
	Keys       []string          `json:"keys" required:"true" doc:"The columns that identify a row."`
	OnConflict string            `json:"on_conflict" enum:"update,ignore,fail" default:"update" doc:"What to do with a row whose key the table has."`
	Columns    map[string]string `json:"columns" since:"2" doc:"Types for the columns of a new table, by name. The others follow the source."`
	Adapting
	Checking
	Rejecting
}

var mergeType = &Type{
	Name: "sql.merge", Queue: SQLQueue, Class: RepeatableWrite, Database: true, Output: TableOutput, Spec: reflect.TypeFor[Merge](),
	Doc:       "Adds the rows whose keys a table lacks, and updates the others. Nothing is deleted.",
	OutputDoc: "a table",
}

// Cleanup is the spec of `sql.cleanup`, which the loader adds to every workflow that
// makes temporary tables. It runs last, unless the run has failed.
type Cleanup struct {
	// Connections may repeat an id.
	Connections []string `json:"connections" doc:"Where the run made temporary tables."`
}

var cleanupType = &Type{
	Name: "sql.cleanup", Queue: SQLQueue, Class: RepeatableWrite, Internal: true, Spec: reflect.TypeFor[Cleanup](),
	Doc: "Drops the run's temporary tables, and those of runs that failed more than seven days ago.",
}
