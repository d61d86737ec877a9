package sqldb

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
)

// A Table is a table that one task has locked to write. Replacing its rows keeps the
// table itself, and so its grants and views.
type Table interface {
	// Name is what later tasks call the table.
	Name() string
	Exists() bool
	// Columns returns the columns that it had when it was locked.
	Columns() []Column
	// HoldsOnlyOwnRows reports whether an earlier attempt of the same task created the
	// table, and nothing else has written to it.
	HoldsOnlyOwnRows(ctx context.Context) (bool, error)
	// HasFewerRowsThan may answer false for a table that the session can add to but not read.
	HasFewerRowsThan(ctx context.Context, rows int64) (bool, error)
	// HasRows reports whether any row meets a condition, which may be nil.
	HasRows(ctx context.Context, where Statement) (bool, error)
	// IsPlaceholder reports whether Sluice created the table, and a column has no value that speaks for its type.
	IsPlaceholder(ctx context.Context, column string) (bool, error)
	// Claim enters the task in the ledger of the table's schema.
	Claim(ctx context.Context) (Claim, error)

	// Store makes a query's result the table's whole content, and returns its number
	// of rows. The query may read the table. Such a query is not applied a second
	// time to the rows that an earlier attempt of the same task left.
	Store(ctx context.Context, query Statement) (int64, error)
	// Load writes rows, and returns how many. After an error the table is as it was,
	// and the transaction can go on. A refused row is a [csvfile.Error].
	Load(ctx context.Context, load Load) (int64, error)
}

// A Column is a column of a table, or one that a table is to have.
type Column struct {
	Name string
	// Type is the type as the database spells it, such as numeric(12,2). If it is
	// empty, the dialect picks one that holds every value of Holds exactly.
	Type string
	// Holds says how to read a file's values for it. Text is left to the database.
	Holds csvfile.Type
	// Automatic says that the database fills it: by default, identity or formula.
	Automatic bool
	// Pinned says that something relies on its type, as a view or an index does.
	Pinned bool
	// Settled says that it is Pinned, or that someone other than Sluice chose its type.
	Settled bool
	// Constraints is SQL that follows the type when the table is created, and Key puts
	// the column in its primary key. Only [Session.DeclareColumn] sets them.
	Constraints string
	Key         bool
}

// A Load is rows on their way into a table, which is created if it does not exist.
type Load struct {
	Rows Rows
	// Columns says where each value of a row goes.
	Columns []Column
	// Generated has the declared Automatic columns that the rows lack. A new table gets them too.
	Generated []Column
	// Replace removes all old rows, and gives the table these Columns. Its automatic
	// columns stay. Otherwise a table that exists must have the Columns already.
	Replace bool
	// Where, if set, is a condition. The old rows that meet it are removed, and every
	// new row must meet it.
	Where Statement
	// Merge, if set, pairs the rows with the old ones. It goes with neither Replace nor Where.
	Merge *Merge
}

// Rows is a stream of rows, such as [csvfile.Rows].
type Rows interface {
	Next() bool
	// Values returns the current row, spelled as [csvfile.Type] shows, with nil for NULL.
	Values() [][]byte
	Err() error
	// Line returns where the current row is in its source.
	Line() int
	// LineOf does the same for any row, counted from 1.
	LineOf(row int) (int, error)
}

// Numbered is for [Rows] that come from no file to embed: a row's line is its number.
type Numbered struct {
	// Count is how many rows Next has given.
	Count int
}

// Line implements [Rows].
func (n *Numbered) Line() int { return n.Count }

// LineOf implements [Rows].
func (n *Numbered) LineOf(row int) (int, error) { return row, nil }
