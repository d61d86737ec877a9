package sqldb

import (
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// UnknownType refuses what `columns` gives as the type of a column.
func UnknownType(column, typeName string) error {
	return fault.Permanent(fmt.Errorf(
		"columns: the type of %q, %q, is not text, boolean, integer, decimal, date, timestamp, timestamptz or a type of the server's", column, typeName))
}

// WouldChange words the cause for refusing a value that a type does not keep as it is.
func WouldChange(value []byte, typeName string) string {
	return fmt.Sprintf("%s would be rounded or cut to fit %s", rowdata.Excerpt(value), typeName)
}

// CheckAllMeet refuses a [Load] of which fewer rows meet its Where than were loaded.
func CheckAllMeet(meeting, loaded int64) error {
	if meeting >= loaded {
		return nil
	}
	return fault.Permanent(fmt.Errorf("replace_where is not true of %d of the %s to load; a rerun would add those again", loaded-meeting, CountRows(loaded)))
}
