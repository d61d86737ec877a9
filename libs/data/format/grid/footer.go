package grid

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxNoteRows is how many rows below a total or a misfit may still be notes.
const maxNoteRows = 200

// A place is a row's line, and its number among the rows below the header. The zero value is none.
type place struct{ line, number int }

func (p place) exists() bool { return p.number > 0 }

// A footerWatch follows the rows, to tell at their end whether the last ones are data.
type footerWatch struct {
	settings *Settings
	profile  profile
	current  place

	// notes is the first of the latest rows, if none of them is data.
	notes place
	total suspectedTotal
	// labelled counts the rows that call themselves a total. If several do, it is a category.
	labelled int
	// header is a row that looks like that of another table, until the next row settles it.
	header place
	// title is the first of the latest rows, if they have one cell each and stand below an empty row.
	title place
	// otherTable is the header of another table, and ownEnd the first row that is not data above it.
	otherTable, ownEnd place
}

// A suspectedTotal is a row that looks like a total, with nothing but notes below it so far.
type suspectedTotal struct {
	place
	// column has a sum. It is -1 for a row that only calls itself a total.
	column int
	// allowance is how many rows of figures may still follow.
	allowance int
	// hasSubtotals says that the rows above add up to twice as much.
	hasSubtotals bool
}

// observe takes the next row. fits says that it has the table's width.
func (w *footerWatch) observe(row *Row, fits bool) {
	w.current = place{row.Line, w.current.number + 1}
	if w.otherTable.exists() {
		return
	}
	w.watchForTable(row, fits)
	w.watchForNotes(row, fits)
	if !fits {
		return
	}
	p, isNearSum := &w.profile, false
	for _, i := range p.followed {
		c := &p.columns[i]
		c.class = classify(&row.Cells[i], &c.amount)
		isNearSum = isNearSum || c.class == number && c.series.isNear(&c.amount)
	}
	w.watchForTotal(row, isNearSum)
	for _, i := range p.followed {
		if c := &p.columns[i]; c.class == number {
			c.series.add(&c.amount)
		}
	}
	if !w.notes.exists() && !w.total.exists() && !w.header.exists() {
		p.count(row)
	}
}

func (w *footerWatch) watchForNotes(row *Row, fits bool) {
	switch {
	case !w.notes.exists():
		mayBeNote := !fits || row.endsBlank()
		if mayBeNote && w.profile.resemblesNote(row, fits) {
			w.notes = w.current
		}
	case w.header.exists():
	case w.profile.resemblesData(row):
		w.notes = place{}
	}
}

// isPhrase reports whether text is more than one word.
func isPhrase(text []byte) bool { return bytes.ContainsAny(text, " :：。") }

// watchForTable looks for a row of names below an empty row or a title, with a row of values right below it.
func (w *footerWatch) watchForTable(row *Row, fits bool) {
	if w.header.exists() && !row.AfterGap && row.Filled() > 1 && slices.ContainsFunc(row.Cells[1:], isTyped) {
		w.otherTable = w.header
		w.ownEnd = earliest(w.header, w.title, w.notes, w.total.place)
		return
	}
	w.header = place{}
	isSetApart := w.profile.isSetApart(row)
	switch {
	case !isSetApart && !w.title.exists() && !w.notes.exists():
	case w.profile.resemblesHeader(row, fits):
		w.header = w.current
	case row.Filled() != 1:
		w.title = place{}
	case !w.title.exists():
		w.title = w.current
	}
}

func (w *footerWatch) watchForTotal(row *Row, isNearSum bool) {
	points, column := 0, -1
	if isNearSum {
		points, column = w.profile.totalPoints(row)
	}
	saysTotal := row.saysTotal()
	if saysTotal {
		w.labelled++
	}
	isSum := points >= enoughPoints
	if w.total.exists() && !isSum && w.outlivesTotal(row) {
		w.total = suspectedTotal{}
	}
	switch {
	case w.total.exists():
	case isSum:
		c := &w.profile.columns[column]
		w.total = suspectedTotal{place: w.current, column: column, hasSubtotals: c.series.isSumOfSubtotals(&c.amount)}
		if points >= certainPoints {
			w.total.allowance = 2
		}
	case saysTotal && w.labelled == 1 && w.profile.rows > 1 && w.settings.FooterRows == nil:
		w.total = suspectedTotal{place: w.current, column: -1}
	}
}

// outlivesTotal reports whether the table goes on below the suspected total.
func (w *footerWatch) outlivesTotal(row *Row) bool {
	t := &w.total
	switch {
	case w.current.number-t.number > maxNoteRows:
		return true
	case t.column < 0:
		return w.profile.resemblesData(row)
	case w.profile.columns[t.column].class != number, w.profile.shapePoints(row, t.column) >= enoughPoints:
		return false
	}
	t.allowance--
	return t.allowance < 0
}

// earliest returns the first of the places that exist.
func earliest(places ...place) place {
	places = slices.DeleteFunc(places, func(p place) bool { return !p.exists() })
	return slices.MinFunc(places, func(a, b place) int { return cmp.Compare(a.number, b.number) })
}

// footerFrom returns the `footer_rows` that leaves out all from that place on.
func (w *footerWatch) footerFrom(start place) int {
	return w.current.number - start.number + 1 + orZero(w.settings.FooterRows)
}

// check returns an error if the rows have ended with some that are not data. misfit, if it exists, is one more such row.
func (w *footerWatch) check(misfit place) *rows.Error {
	hasTotal := w.total.exists() && !w.settings.KeepTotal
	switch {
	case w.settings.FooterRows != nil && *w.settings.FooterRows == 0:
		return nil
	case w.otherTable.exists():
		return w.otherTableError(earliest(w.ownEnd, misfit))
	case hasTotal:
		count := w.footerFrom(earliest(w.total.place, w.notes, misfit))
		subject := "the last row"
		if count > 1 {
			subject = "this row, the last of the table,"
		}
		refusal := rows.ErrorAt(w.total.line, "", "%s looks like a total of the others; set `footer_rows: %d` to leave it out, or `keep_total: true` to keep it",
			subject, count)
		if w.total.hasSubtotals {
			refusal.Cause += "; the others add up to twice as much, so they have subtotals among them, which you must filter out in SQL"
		}
		return refusal.Suggest("footer_rows", count)
	case w.notes.exists():
		start := earliest(w.notes, misfit)
		return rows.ErrorAt(start.line, "", "this looks like a note below the table; set `footer_rows: %d` to leave it out, or `footer_rows: 0` to keep it",
			w.footerFrom(start)).Suggest("footer_rows", w.footerFrom(start))
	default:
		return nil
	}
}

func (w *footerWatch) otherTableError(end place) *rows.Error {
	line, count := w.otherTable.line, w.footerFrom(end)
	refusal := rows.ErrorAt(line, "", "another table seems to start here; set `header_line: %d` to load it", line)
	if count > maxFooterRows {
		refusal.Cause += ", or `footer_rows: 0` to take every row for data"
		return refusal.Suggest("header_line", line)
	}
	refusal.Cause += fmt.Sprintf(", `footer_rows: %d` to load the one above, or `footer_rows: 0` to take every row for data", count)
	return refusal.Suggest("footer_rows", count)
}

// A footerCutter is a [Source] less its last rows. It reads that many ahead.
type footerCutter struct {
	Source
	size  int
	ahead []*Row
}

func (c *footerCutter) Scan() (*Row, error) {
	for len(c.ahead) <= c.size {
		row, err := c.Source.Scan()
		if err != nil {
			return nil, err
		}
		c.ahead = append(c.ahead, row.Clone())
	}
	row := c.ahead[0]
	c.ahead = c.ahead[1:]
	return row, nil
}
