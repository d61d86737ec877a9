package tasks

import (
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Typed gives back to an output what JSON took from it. It goes by the type of the
// task that made the output and never by its shape, so data cannot pose as a table.
// It may change output in place.
func (t *Type) Typed(output template.Value) template.Value {
	dict, ok := output.(*template.Dict)
	if !ok {
		return output
	}
	switch t.Output {
	case TableOutput:
		if table, ok := tableFrom(dict); ok {
			return table
		}
	case RowsOutput:
		typeRows(dict)
	case RowOutput:
		dict.FoldCase()
	case PlainOutput:
	}
	return dict
}

func typeRows(result *template.Dict) {
	if omitted, _ := result.Get("rows_omitted"); omitted == true {
		result.Set("rows", template.Failure{Err: fmt.Errorf(
			"the query's rows are over the %d MB limit of an output; use sql.transform to pass them on as a table",
			record.MaxOutput/1_000_000)})
		return
	}
	rows, _ := result.Get("rows")
	if list, ok := rows.(*template.List); ok {
		for _, row := range list.Items() {
			if row, ok := row.(*template.Dict); ok {
				row.FoldCase()
			}
		}
	}
}
