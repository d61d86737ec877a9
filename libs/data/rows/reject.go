package rows

import (
	"bytes"
	"encoding/csv"
	"strings"
)

// A Rejecter takes a row that cannot be read or stored, so that the rows after it can go on.
// text is the row as its source has it. If the Rejecter returns an error, the rows end with that.
type Rejecter func(fault *Error, text string) error

// AsText is the text of a row whose source has none: its values, as a line of CSV.
func AsText(values [][]byte) string {
	fields := make([]string, len(values))
	for i, value := range values {
		fields[i] = string(value)
	}
	var line bytes.Buffer
	writer := csv.NewWriter(&line)
	_ = writer.Write(fields) // a buffer takes anything
	writer.Flush()
	return strings.TrimSuffix(line.String(), "\n")
}
