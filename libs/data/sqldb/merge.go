package sqldb

import (
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// A Merge pairs a Load's rows with the table's by key. It needs no unique index. A key
// that is NULL or repeated among the new rows is an error, and nothing is written.
type Merge struct {
	// Keys names some of the Load's Columns, in their own letter case.
	Keys       []string
	OnConflict OnConflict
}

// OnConflict says what becomes of a new row whose key the table has.
type OnConflict string

const (
	// ConflictUpdate gives its values to the old row.
	ConflictUpdate OnConflict = "update"
	// ConflictIgnore leaves it out.
	ConflictIgnore OnConflict = "ignore"
	// ConflictFail makes it an error.
	ConflictFail OnConflict = "fail"
)

// The causes for [Merge.Refuse].
const (
	NullKey     = "has a NULL, which matches no row, so every rerun would add that row again"
	RepeatedKey = "is in the source more than once"
	ExistingKey = "is in the table already; set `on_conflict` to update or ignore"
)

// Refuse words what is wrong with a key that has these values.
func (m *Merge) Refuse(values []string, cause string) error {
	pairs := make([]string, len(m.Keys))
	for i, key := range m.Keys {
		pairs[i] = key + " = " + rowdata.Excerpt([]byte(values[i]))
	}
	return fault.Permanent(fmt.Errorf("the key (%s) %s", strings.Join(pairs, ", "), cause))
}
