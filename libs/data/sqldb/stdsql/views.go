package stdsql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A view may also be a function or a synonym.
type view struct {
	name       sqltext.Name
	definition string
}

// findViews pins the columns that views name, since not every database guards them.
func (t *table) findViews(ctx context.Context) error {
	others, err := t.lookUp(ctx, t.engine.Views)
	for known := -1; known < len(t.views); {
		known = len(t.views)
		others = slices.DeleteFunc(others, func(row []string) bool {
			v := view{sqltext.Name{Schema: row[0], Table: row[1]}, row[2]}
			reads := t.isReadBy(v.definition)
			if reads {
				t.views = append(t.views, v)
			}
			return reads
		})
	}
	for i, c := range t.columns {
		t.columns[i].Pinned = c.Pinned || t.viewUsing(c.Name) != ""
	}
	return err
}

// isReadBy reports whether a query names the table, or a view or a function that reads it.
func (t *table) isReadBy(query string) bool {
	isTable := func(read sqltext.Name) bool { return mayName(read, t.name) }
	isView := func(read sqltext.Name) bool {
		return slices.ContainsFunc(t.views, func(v view) bool { return mayName(read, v.name) })
	}
	tables := t.engine.TablesRead(query)
	return slices.ContainsFunc(tables, isTable) || slices.ContainsFunc(tables, isView) ||
		len(t.views) > 0 && slices.ContainsFunc(t.engine.FunctionsCalled(query), isView)
}

// mayName takes it that a name which is written without a schema may be in any.
func mayName(written, name sqltext.Name) bool {
	return strings.EqualFold(written.Table, name.Table) && (written.Schema == "" || strings.EqualFold(written.Schema, name.Schema))
}

// viewUsing returns the name of a view that mentions a column, or "".
func (t *table) viewUsing(column string) string {
	if len(t.views) == 0 {
		return ""
	}
	mention := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(column, "")) + `(\W|$)`)
	for _, v := range t.views {
		if mention.MatchString(v.definition) {
			return v.name.Table
		}
	}
	return ""
}
