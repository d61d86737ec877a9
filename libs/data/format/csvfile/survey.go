package csvfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// wholeFile is the sample size of a survey that reads every row.
const wholeFile = -1

// survey reads up to sample rows, and plans how to read each column.
func survey(records *records, sample int) (plan, error) {
	columns, err := newColumnStats(records)
	if err != nil {
		return plan{}, err
	}
	for n := 0; n != sample; n++ {
		row, err := records.next()
		if errors.Is(err, io.EOF) {
			return newPlan(records, columns, false)
		} else if err != nil {
			return plan{}, err
		}
		for i, field := range row.fields {
			text := trim(field.text)
			mustBeText := field.wasEscaped || records.settings.AllText && len(text) > 0
			if mustBeText && columns[i].origin == inferred {
				columns[i].observeText(row.line)
			} else {
				columns[i].observe(text, row.line, records.settings)
			}
		}
	}
	p, err := newPlan(records, columns, true)
	if err != nil {
		return plan{}, format.ErrGuessBroken // a later row may settle what is ambiguous so far
	}
	return p, nil
}

// example is a value and its line, kept for a message.
type example struct {
	line  int
	value string // as an excerpt
}

func (s *example) keepFirst(value []byte, line int) {
	if s.line == 0 {
		*s = example{line: line, value: rowdata.Excerpt(value)}
	}
}

func (s example) String() string { return fmt.Sprintf("%s on line %d", s.value, s.line) }

func (s example) seen() bool { return s.line > 0 }

// columnStats summarises the values seen so far in one column, for inferring its type.
type columnStats struct {
	name    string
	origin  typeSource
	fixed   rows.Type // unless origin is inferred
	values  int
	boolean bool // every value is a boolean
	numbers [len(decimalMarks)]numberReading
	dates   [len(dateOrders)]dateReading

	numeric      int     // how many values are numbers, by either mark
	odd          example // the first value that is not a number
	dated        int     // how many are dates, in either order
	point, comma example // the first number with each
	oddDate      example // the first value that is not a date as those before it are
	swappable    example // the first date whose day and month could be swapped
	shortYear    example // the first date with a two-digit year
	undotted     bool    // a swappable date is not written with dots
	scratch      []byte
}

// numberReading is the column as read with one decimal mark.
type numberReading struct {
	failedAt   int // the line of the first value that it cannot read
	fractional bool
	amounts    bool // some value is not codeLike
}

// dateReading is the column as read in one order of day and month.
type dateReading struct {
	failedAt int
	kind     rows.Type
}

// typeSource is where a column's type comes from.
type typeSource uint8

const (
	inferred typeSource = iota
	existing
	widening
	declared
)

func newColumnStats(r *records) ([]columnStats, error) {
	columns := make([]columnStats, r.width)
	for i, name := range r.names {
		columns[i] = columnStats{name: name, boolean: true}
	}
	existingTypes, _ := rows.ByColumn(r.names, r.settings.Existing, "")
	for i, t := range existingTypes {
		columns[i].origin = existing
		columns[i].fixed = t.Inferred()
	}
	wideningTypes, _ := rows.ByColumn(r.names, r.settings.Widening, "")
	for i, t := range wideningTypes {
		columns[i].origin = widening
		columns[i].fixed = t.Inferred()
	}
	declaredTypes, err := rows.ByColumn(r.names, r.settings.Declared, "columns")
	for i, t := range declaredTypes {
		columns[i].origin = declared
		columns[i].fixed = t.Inferred()
	}
	return columns, err
}

func (e *columnStats) observe(value []byte, line int, s *settings) {
	if len(value) == 0 || s.isNull(value) {
		return
	}
	e.values++
	if e.origin == inferred && e.boolean {
		e.boolean = isBoolean(value)
	}
	if e.origin == inferred || e.fixed == rows.Integer || e.fixed == rows.Decimal {
		e.observeNumber(value, line, s.mark)
	}
	if e.origin == inferred || e.fixed.HasDate() {
		e.observeDate(value, line, s.dates)
	}
	if e.origin == inferred {
		e.countNumber(value, line)
		e.countDate(value, line, s.dates)
	}
}

// observeText notes a value that is text, whatever it looks like.
func (e *columnStats) observeText(line int) {
	e.values++
	e.boolean = false
	for _, brokenAt := range []*int{&e.numbers[0].failedAt, &e.numbers[1].failedAt, &e.dates[0].failedAt, &e.dates[1].failedAt} {
		*brokenAt = cmp.Or(*brokenAt, line)
	}
}

func (e *columnStats) countNumber(value []byte, line int) {
	ok := e.numbers[0].failedAt == 0 || e.numbers[1].failedAt == 0
	for i := 0; !ok && i < len(decimalMarks); i++ {
		e.scratch, _, ok = appendNumber(e.scratch[:0], value, decimalMarks[i])
	}
	if ok {
		e.numeric++
	} else {
		e.odd.keepFirst(value, line)
	}
}

// countDate counts a value that is a date, and records the first one that does not fit the column's date format.
// Call it after observeDate.
func (e *columnStats) countDate(value []byte, line int, style dateStyle) {
	if e.isDate() {
		e.dated++
		return
	}
	e.oddDate.keepFirst(value, line)
	// Skip the parsing for a column of numbers, and for words that come before any date.
	if e.numeric == e.values || e.dated == 0 && !isDigit(value[0]) {
		return
	}
	for _, style.order = range dateOrders {
		if _, ok := parseDateTime(value, style); ok {
			e.dated++
			return
		}
	}
}

func (e *columnStats) observeNumber(value []byte, line int, givenMark byte) {
	for i, mark := range decimalMarks {
		reading := &e.numbers[i]
		if reading.failedAt > 0 {
			continue
		}
		number, form, ok := appendNumber(e.scratch[:0], value, mark)
		e.scratch = number
		isOtherMark := givenMark != 0 && mark != givenMark
		isCode := e.origin == inferred && form&(decorated|long) != 0
		if !ok || isOtherMark || isCode {
			reading.failedAt = line
			continue
		}
		reading.fractional = reading.fractional || form&fractional != 0
		reading.amounts = reading.amounts || form&codeLike == 0
		if form&punctuated != 0 {
			e.observePunctuation(value, line)
		}
	}
}

func (e *columnStats) observePunctuation(value []byte, line int) {
	for _, c := range value {
		switch c {
		case '.':
			e.point.keepFirst(value, line)
		case ',':
			e.comma.keepFirst(value, line)
		}
	}
}

func (e *columnStats) observeDate(value []byte, line int, given dateStyle) {
	for i, order := range dateOrders {
		reading := &e.dates[i]
		if reading.failedAt > 0 {
			continue
		}
		style := given
		if given.order == unknownOrder {
			style = dateStyle{order: order, shortYears: true}
		}
		m, ok := parseDateTime(value, style)
		// With no format given, 1.2.10 is more likely a version than a date.
		versionLike := m.shortYear && m.dotted && given.order == unknownOrder && len(value) < len("01.02.10")
		mixesZones := reading.kind != rows.Text && (reading.kind == rows.TimestampTZ) != (m.kind == rows.TimestampTZ)
		if !ok || e.origin == inferred && (versionLike || mixesZones) {
			reading.failedAt = line
			continue
		}
		reading.kind = max(reading.kind, m.kind)
		if m.shortYear {
			e.shortYear.keepFirst(value, line)
		}
		if m.swappable {
			e.swappable.keepFirst(value, line)
			e.undotted = e.undotted || !m.dotted
		}
	}
}
