package python

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// A spooledTable is a table's rows in a CSV file with no header, which Arrow reads on all cores.
// Every value is in quotes, and NULL is nothing.
type spooledTable struct {
	Path  string   `json:"path"`
	Names []string `json:"names"`
	// Types has a csvfile.Type for each column, or "float" or "binary".
	Types []string `json:"types"`
}

func (h *host) spool(ctx context.Context, connection, name string) (template.Value, error) {
	session, err := h.dialects.Open(ctx, h.attempt, connection)
	if err != nil {
		return nil, fmt.Errorf("read the table %s: %w", name, err)
	}
	defer session.Close(ctx)
	query, err := session.WholeTable(name)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "sluice-table-")
	if err != nil {
		return nil, err
	}
	h.spooled = append(h.spooled, file.Name())
	table := spooledTable{Path: file.Name()}
	err = session.Read(ctx, query, func(columns []sqldb.Column, rows sqldb.Rows) error { return table.write(file, columns, rows) })
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("read the table %s: %w", name, err)
	}
	return operator.AsValue(table)
}

var (
	floatType  = regexp.MustCompile(`(?i)^(double|real|float)`)
	scaledType = regexp.MustCompile(`(?i)^(numeric|decimal) *\(|money`)
)

func (t *spooledTable) write(file io.Writer, columns []sqldb.Column, rows sqldb.Rows) error {
	// A number of no declared scale becomes a float, unless that would change one of its values.
	exact := make([]bool, len(columns))
	var open []int
	for i, c := range columns {
		exact[i] = scaledType.MatchString(c.Type)
		if c.Holds == csvfile.Decimal && !exact[i] && !floatType.MatchString(c.Type) {
			open = append(open, i)
		}
	}
	out := bufio.NewWriterSize(file, 256<<10)
	for rows.Next() {
		values := rows.Values()
		for _, i := range open {
			exact[i] = exact[i] || !sqldb.SurvivesFloat(values[i], 64)
		}
		if _, err := out.Write(appendRecord(out.AvailableBuffer(), values)); err != nil {
			return err
		}
	}
	for i, c := range columns {
		kind := c.Holds.String()
		if c.Holds == csvfile.Decimal && !exact[i] {
			kind = "float"
		} else if c.Type == "bytea" {
			kind = "binary"
		}
		t.Names = append(t.Names, c.Name)
		t.Types = append(t.Types, kind)
	}
	return errors.Join(rows.Err(), out.Flush())
}

func appendRecord(record []byte, values [][]byte) []byte {
	for i, value := range values {
		if i > 0 {
			record = append(record, ',')
		}
		if value == nil {
			continue
		}
		if bytes.IndexByte(value, '"') >= 0 {
			value = bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))
		}
		record = append(append(append(record, '"'), value...), '"')
	}
	return append(record, '\n')
}
