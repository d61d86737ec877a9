package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/expectation"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// SQL returns the handler of `sql.sensor`.
func SQL(dialects sqldb.Dialects) worker.Handler {
	return worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.SQLSensor) (template.Value, error) {
		wanted, err := expectation.Of(spec)
		if err != nil {
			return nil, fault.Permanent(err)
		}
		row, err := firstRow(ctx, dialects, attempt, spec)
		if fault.IsOutage(err) {
			return nil, notYet("the database does not answer: %v", err)
		}
		if err != nil {
			return nil, err
		}
		column := row.Keys()[0]
		cell, _ := row.Get(column)
		summary := fmt.Sprintf("the %s is %s", nameOf(column), showCell(attempt.Log, column, cell))
		if unmet := wanted.UnmetBy(cell, func(v template.Value) string { return show(attempt.Log, v) }); unmet != "" {
			return nil, notYet("%s, %s", summary, unmet)
		}
		if spec.Until != "" {
			summary = "the row is " + showFound(attempt.Log, row)
			if met, err := holds(attempt, spec.Until, "row", row); err != nil {
				return nil, err
			} else if !met {
				return nil, notYet("%s, for which until is false", summary)
			}
		}
		return finding{output: row, summary: summary, state: row}.awaitStable(attempt, spec.StableFor)
	})
}

// showCell leaves a count unmarked, as it is no row's value.
func showCell(log *worker.Log, column string, cell template.Value) string {
	name := strings.ToLower(column)
	if _, isWhole := cell.(int64); isWhole && (name == "count" || strings.HasPrefix(name, "count(")) {
		return show(log, cell)
	}
	return showFound(log, cell)
}

func nameOf(column string) string {
	if column == "" || column == "?column?" {
		return "first cell"
	}
	return column
}

// firstRow returns a row of at least one column. No row is "not yet".
func firstRow(ctx context.Context, dialects sqldb.Dialects, attempt *worker.Attempt, spec *tasks.SQLSensor) (*template.Dict, error) {
	source, err := sqltext.Scope{Template: attempt.Template, Params: spec.Params, Connection: spec.Connection}.Render("sql", spec.SQL)
	if err != nil {
		return nil, err
	}
	session, err := database.Open(ctx, dialects, attempt, spec.Connection)
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	query, err := database.ParseQuery(ctx, session, source, attempt.Log, "a sensor takes one query, such as a SELECT, since it runs again at every check")
	if err != nil {
		return nil, err
	}
	var result sqldb.Result
	if found, err := session.FirstRow(ctx, query, &result); err != nil {
		return nil, err
	} else if !found {
		return nil, notYet("the query gives no row")
	}
	document, whole := result.OnlyRow()
	if !whole {
		return nil, fault.Permanent(fmt.Errorf("the row is over the %d MB limit of an output", record.MaxOutput/1_000_000))
	}
	value, err := template.FromJSON(document)
	if err != nil {
		return nil, err
	}
	row := value.(*template.Dict)
	if row.Len() == 0 {
		return nil, fault.Permanent(errors.New("sql: the query gives no column"))
	}
	row.FoldCase()
	return row, nil
}
