package load

import (
	"fmt"
	"strconv"
	"strings"
)

// counts are what a load's output tells, besides its table.
type counts struct{ rows, rejected, skippedFiles int64 }

// String is what the ledger holds: the rows, and then the others if there are any.
func (c counts) String() string {
	if c == (counts{rows: c.rows}) {
		return strconv.FormatInt(c.rows, 10)
	}
	return fmt.Sprint(c.rows, c.rejected, c.skippedFiles)
}

func parseCounts(text string) (c counts, err error) {
	if !strings.Contains(text, " ") {
		text += " 0 0"
	}
	_, err = fmt.Sscan(text, &c.rows, &c.rejected, &c.skippedFiles)
	return c, err
}
