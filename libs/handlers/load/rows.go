package load

import (
	"bytes"
	"context"
	"fmt"
	"regexp"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// LoadTyped is Load for rows that come with their types, as from a table. A column
// that has a Type gets it in the table too, unless the table's own is kept.
func (t *Target) LoadTyped(ctx context.Context, source []sqldb.Column, rows sqldb.Rows) error {
	plain := make([]csvfile.Column, len(source))
	for i, c := range source {
		plain[i] = csvfile.Column{Name: c.Name, Type: c.Holds, Empty: c.Type == noValues}
	}
	columns, err := t.columnsFor(plain)
	if err != nil {
		return err
	}
	for i, j := range csvfile.MatchNames(names(t.declared), names(source)) {
		if name := t.declared[i].Name; j < 0 && !t.declared[i].Automatic {
			return &csvfile.Error{Cause: fmt.Sprintf("there is no column %q, which `columns` names%s", name, tasks.SuggestOrList(name, names(source)))}
		}
	}
	checked := &convertedRows{Rows: rows, columns: columns}
	for i := range columns {
		c := &columns[i]
		// MySQL reads a column of UTC times without their zone, so only its type tells that two are alike.
		sameType := c.Type != "" && c.Type == source[i].Type
		converts := c.Holds != source[i].Holds && !sameType
		switch {
		case c.Type == "" && source[i].Type != noValues && !t.guarded[c.Name]:
			c.Type = source[i].Type
		case converts && exactMoments[c.Holds] != nil:
			checked.moments = append(checked.moments, i)
		case converts && t.reshapes && !t.declares(c.Name) && spellings[c.Holds] != nil:
			checked.others = append(checked.others, i)
		}
	}
	return t.write(ctx, columns, checked)
}

// noValues is the Type of a source's column in which every value is NULL.
const noValues = "(no values)"

// EmptyColumn returns a column of a source that has no value in it, so nothing speaks for its type.
func EmptyColumn(name string) sqldb.Column { return sqldb.Column{Name: name, Type: noValues} }

// exactMoments match what a column keeps whole. A database would drop a time of day
// or an offset without a word, and read 03/04/2026 by its own rules.
var exactMoments = map[csvfile.Type]*regexp.Regexp{
	csvfile.Date:        regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]00:00(:00(\.0*)?)?)?$`),
	csvfile.Timestamp:   regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?)?$`),
	csvfile.TimestampTZ: regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6}0*)?(Z|[+-]\d\d:\d\d)$`),
}

var momentExamples = map[csvfile.Type]string{
	csvfile.Date: "2026-03-04", csvfile.Timestamp: "2026-03-04 10:20:30", csvfile.TimestampTZ: "2026-03-04 10:20:30+01:00",
}

// spellings match the values of another type that a number or a boolean gives back as they were.
var spellings = map[csvfile.Type]*regexp.Regexp{
	csvfile.Boolean: regexp.MustCompile(`^(true|false|0|1)$`),
	csvfile.Integer: regexp.MustCompile(`^-?(0|[1-9]\d*)(\.0+)?$`),
	csvfile.Decimal: regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`),
}

// convertedRows checks the values that take another type on the way, and respells dates and times.
type convertedRows struct {
	sqldb.Rows
	columns []sqldb.Column
	// moments and others are the indexes of the columns that are converted.
	moments, others []int
	err             error
}

func (r *convertedRows) refuse(c sqldb.Column, cause string) {
	r.err = &csvfile.Error{Line: r.Line(), Column: c.Name, Cause: cause, WrongKind: true}
}

func (r *convertedRows) Next() bool {
	if r.err != nil || !r.Rows.Next() {
		return false
	}
	for _, i := range r.others {
		value, c := r.Values()[i], r.columns[i]
		if value != nil && !spellings[c.Holds].Match(value) {
			r.refuse(c, fmt.Sprintf("%s does not fit the table's column, which is %s", rowdata.Excerpt(value), c.Holds))
			return false
		}
	}
	for _, i := range r.moments {
		values, c := r.Values(), r.columns[i]
		switch value := values[i]; {
		case value == nil:
		case !exactMoments[c.Holds].Match(value):
			r.refuse(c, fmt.Sprintf(
				"%s would be cut or guessed at to fit a %s, such as %s; convert it in SQL first", rowdata.Excerpt(value), c.Holds, momentExamples[c.Holds]))
			return false
		case c.Holds == csvfile.Date:
			values[i] = value[:len(momentExamples[csvfile.Date])]
		case len(value) == len(momentExamples[csvfile.Date]):
			values[i] = append(bytes.Clone(value), " 00:00:00"...)
		default:
			values[i] = bytes.Replace(bytes.Replace(value, []byte("T"), []byte(" "), 1), []byte("Z"), []byte("+00:00"), 1)
		}
	}
	return true
}

func (r *convertedRows) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.Rows.Err()
}
