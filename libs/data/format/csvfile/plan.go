package csvfile

import (
	"math"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// plan says how to read each field of a record.
type plan struct {
	columns []columnPlan
	guessed bool // made from the first rows only
}

// kept returns the columns that are not omitted.
func (p plan) kept() (columns []format.Column) {
	for _, c := range p.columns {
		if !c.omitted {
			columns = append(columns, c.Column)
		}
	}
	return columns
}

// withTypes returns the plan with other types for the columns that are kept.
func (p plan) withTypes(types []rows.Type) plan {
	p.columns = slices.Clone(p.columns)
	for i := range p.columns {
		if c := &p.columns[i]; !c.omitted {
			c.Type = types[0]
			types = types[1:]
		}
	}
	return p
}

type columnPlan struct {
	format.Column
	origin  typeSource
	mark    byte // 0: no value has a point or a comma
	dates   dateStyle
	omitted bool // empty and unnamed, as a trailing delimiter leaves it
}

// conventions are the decimal marks and date orders that some column of the file uses unambiguously. An ambiguous
// column follows them.
type conventions struct {
	marks  [len(decimalMarks)]*columnStats
	orders [len(dateOrders)]*columnStats
}

func newPlan(r *records, columns []columnStats, guessed bool) (plan, error) {
	var proven conventions
	for i := range columns {
		e := &columns[i]
		if mark, only := e.bestMark(); only && e.isNumber() && (e.point.seen() || e.comma.seen()) {
			proven.marks[mark] = e
		}
		if order, only := e.bestOrder(); only && e.isDate() && e.swappable.seen() {
			proven.orders[order] = e
		}
	}
	p := plan{guessed: guessed, columns: make([]columnPlan, len(columns))}
	for i := range columns {
		e, c := &columns[i], &p.columns[i]
		*c = columnPlan{Column: format.Column{Column: rows.Column{Name: e.name, Type: e.fixed, Verified: true}}, origin: e.origin, mark: r.settings.mark, dates: r.settings.dates}
		var err error
		switch {
		case e.values == 0:
			c.Empty = e.origin == inferred
			c.omitted = c.Empty && r.unnamed[i]
		case e.origin == inferred && e.boolean:
			c.Type = rows.Boolean
		case e.isDate():
			err = c.planDates(e, proven, guessed)
		case e.isNumber():
			err = c.planNumbers(e, proven, r.delimiter, guessed)
		case guessed && e.origin == inferred && e.onlyCodes():
			err = format.ErrGuessBroken // one plain amount later in the file would make this a numeric column
		case e.odd.seen() && 2*e.numeric >= e.values:
			c.Outlier = e.odd.String()
			c.Mostly = rows.Decimal
		case e.oddDate.seen() && 2*e.dated >= e.values:
			c.Outlier = e.oddDate.String()
			c.Mostly = rows.Date
		}
		if err != nil {
			return plan{}, err
		}
	}
	return p, nil
}

// failedLater compares two ways to read a column, given the line at which each first failed (0 if it never did). It
// returns the index of the one that failed later, and false for a tie.
func failedLater(a, b int) (index int, only bool) {
	lives := []int{a, b}
	for i, line := range lives {
		if line == 0 {
			lives[i] = math.MaxInt
		}
	}
	return slices.Index(lives, slices.Max(lives)), a != b
}

func (e *columnStats) bestMark() (index int, only bool) {
	return failedLater(e.numbers[0].failedAt, e.numbers[1].failedAt)
}

func (e *columnStats) bestOrder() (index int, only bool) {
	return failedLater(e.dates[0].failedAt, e.dates[1].failedAt)
}

func (e *columnStats) isNumber() bool {
	if e.origin != inferred {
		return e.fixed == rows.Integer || e.fixed == rows.Decimal
	}
	best, _ := e.bestMark()
	return e.numbers[best].failedAt == 0 && e.numbers[best].amounts
}

func (e *columnStats) onlyCodes() bool {
	best, _ := e.bestMark()
	return e.numbers[best].failedAt == 0 && !e.numbers[best].amounts
}

func (e *columnStats) isDate() bool {
	if e.origin != inferred {
		return e.fixed.HasDate()
	}
	best, _ := e.bestOrder()
	return e.dates[best].failedAt == 0
}

func (c *columnPlan) planNumbers(e *columnStats, proven conventions, delimiter byte, guessed bool) error {
	const point, comma = 0, 1
	mark, only := e.bestMark()
	if c.mark == 0 && (e.point.seen() || e.comma.seen()) {
		byPoint, byComma := proven.marks[point] != nil, proven.marks[comma] != nil
		switch {
		case only && mark == comma && byPoint && e.origin == inferred:
			at := e.example()
			return errorAt(at.line, e.name, "%s is a number with a decimal comma, but column %q has decimal points; set `decimal`, or give this column a type in `columns`",
				at.value, proven.marks[point].name)
		case only:
		case byComma && !byPoint:
			mark = comma
		// A semicolon delimiter strongly suggests decimal commas, so another column's decimal point does not decide.
		case byPoint && !byComma && (delimiter != ';' || !e.comma.seen()):
			mark = point
		case !byComma && delimiter != ';' && !e.comma.seen() && !guessed:
			mark = point
		default:
			at := e.example()
			return errorAt(at.line, e.name, "%s can be read with a decimal mark or with a thousands separator, and no other value settles it; set `decimal` to \".\" or \",\"", at.value)
		}
		c.mark = decimalMarks[mark]
	}
	if e.origin == inferred {
		c.Type = rows.Integer
	}
	if e.numbers[mark].fractional && (e.origin == inferred || e.origin == widening) {
		c.Type = rows.Decimal
	}
	return nil
}

func (e *columnStats) example() example {
	if e.comma.seen() {
		return e.comma
	}
	return e.point
}

func (c *columnPlan) planDates(e *columnStats, proven conventions, guessed bool) error {
	const day, month = 0, 1
	order, only := e.bestOrder()
	gainsTime := e.origin == widening && e.fixed == rows.Date && e.dates[order].kind == rows.Timestamp
	if e.origin == inferred || gainsTime {
		c.Type = e.dates[order].kind
	}
	if c.dates.order != unknownOrder {
		return nil
	}
	if at := e.shortYear; at.seen() {
		return errorAt(at.line, e.name, "%s looks like a date with a two-digit year, which leaves its order and century open; set `date_format`, such as DD/MM/YY or MM/DD/YY, or make the column text in `columns`", at.value)
	}
	byDay, byMonth := proven.orders[day] != nil, proven.orders[month] != nil
	switch {
	case !e.swappable.seen():
		return nil
	case only:
	case byMonth && !byDay && e.undotted:
		order = month
	case !byMonth && (byDay || !e.undotted && !guessed): // dates with dots conventionally have the day first
		order = day
	default:
		return errorAt(e.swappable.line, e.name, "%s can be read day first or month first, and no other value settles it; set `date_format` to DD/MM/YYYY or MM/DD/YYYY", e.swappable.value)
	}
	c.dates.order = dateOrders[order]
	return nil
}
