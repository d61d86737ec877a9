package display

import (
	"encoding/json"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
)

const (
	shownRows = 50
	cellWidth = 60
)

// resultTable draws a query's output. It returns nil for a statement that gives no rows.
func resultTable(output json.RawMessage) []string {
	var result struct {
		Columns  []string                     `json:"columns"`
		Rows     []map[string]json.RawMessage `json:"rows"`
		RowCount int64                        `json:"row_count"`
		Omitted  bool                         `json:"rows_omitted"`
	}
	if err := json.Unmarshal(output, &result); err != nil || len(result.Columns) == 0 {
		return nil
	}
	size := texttable.Count(result.RowCount, "row")
	if result.Omitted {
		return []string{"(" + size + ", too many for an output; the task's log has the first)"}
	}
	cells := [][]string{make([]string, len(result.Columns))}
	numeric := make([]bool, len(result.Columns))
	for i, name := range result.Columns {
		cells[0][i] = texttable.Cell(name, cellWidth)
	}
	for _, row := range result.Rows[:min(len(result.Rows), shownRows)] {
		line := make([]string, len(result.Columns))
		for i, name := range result.Columns {
			text, isNumber := cellText(row[name])
			line[i] = texttable.Cell(text, cellWidth)
			numeric[i] = numeric[i] || isNumber
		}
		cells = append(cells, line)
	}
	if len(result.Rows) > shownRows {
		size = fmt.Sprintf("the first %d of %s; --json has them all", shownRows, size)
	}
	return append(texttable.Lines(cells, numeric), "("+size+")")
}

func cellText(value json.RawMessage) (text string, isNumber bool) {
	if len(value) == 0 || string(value) == "null" {
		return "NULL", false
	}
	if err := json.Unmarshal(value, &text); err == nil {
		return text, false
	}
	return string(value), value[0] == '-' || value[0] >= '0' && value[0] <= '9'
}
