package grid

import "slices"

// profileRows is how many rows show what the columns are like. After them, only those with numbers are followed.
const profileRows = 1000

// A profile is what the rows so far have been like, by which a total, a note or another table stands out.
type profile struct {
	columns []columnProfile
	// followed has the indexes of the columns that each row is classified in.
	followed []int
	// rows counts those that the columns' counts cover.
	rows int
	// gaps counts those of them that stand below an empty row.
	gaps int
}

type columnProfile struct {
	// class and amount are the current row's.
	class  class
	amount amount

	counts [number + 1]int // by class
	series series
}

func newProfile(width int) profile {
	p := profile{columns: make([]columnProfile, width), followed: make([]int, width)}
	for i := range p.followed {
		p.followed[i] = i
	}
	return p
}

func (c *columnProfile) filled() int { return c.counts[word] + c.counts[figure] + c.counts[number] }

// isTyped reports whether the column has had numbers or dates, and no word.
func (c *columnProfile) isTyped() bool { return c.filled() > 0 && c.counts[word] == 0 }

// isMostlyTyped allows for a few words, such as those for a missing value.
func (c *columnProfile) isMostlyTyped() bool { return c.filled() > 2*c.counts[word] }

// count adds the current row, which is an ordinary one, to the counts.
func (p *profile) count(row *Row) {
	if p.rows == profileRows {
		return
	}
	for i := range p.columns {
		c := &p.columns[i]
		c.counts[c.class]++
	}
	p.rows++
	if row.AfterGap {
		p.gaps++
	}
	if p.rows == profileRows {
		p.followed = slices.DeleteFunc(p.followed, func(i int) bool { return 2*p.columns[i].counts[number] < p.columns[i].filled() })
	}
}

// isSetApart reports whether an empty row stands above a row, in a file that is not spaced out throughout.
func (p *profile) isSetApart(row *Row) bool { return row.AfterGap && 2*p.gaps <= p.rows }

// classOf returns the class of a cell of any row.
func classOf(row *Row, column int) class {
	if column >= len(row.Cells) {
		return blank
	}
	return classify(&row.Cells[column], new(amount))
}

// firstColumn returns the index of the first column that has had a value.
func (p *profile) firstColumn() int {
	for i := range p.columns {
		if p.columns[i].filled() > 0 {
			return i
		}
	}
	return 0
}

// resemblesData reports whether a row has a number or a date where those above have one. The first column does not
// count, since footnotes are often numbered. In a table with no other such column, any row of several cells does.
func (p *profile) resemblesData(row *Row) bool {
	hasTypedColumn := false
	for i := p.firstColumn() + 1; i < len(p.columns); i++ {
		if !p.columns[i].isMostlyTyped() {
			continue
		}
		if classOf(row, i) >= figure {
			return true
		}
		hasTypedColumn = true
	}
	return !hasTypedColumn && row.Filled() > 1
}

// resemblesNote reports whether a row has only a phrase at its start, below an empty row or else below numbers or
// dates. A spreadsheet pads such a row to the table's width, so the number of cells does not identify it.
func (p *profile) resemblesNote(row *Row, fits bool) bool {
	first := p.firstColumn()
	if p.rows == 0 || len(p.columns) == 1 || row.firstFilled() != first || row.Filled() != 1 || !isWord(row.Cells[first]) {
		return false
	}
	isBelowTyped := p.columns[first].isTyped() && p.rows > 1 && classOf(row, first) == word
	if row.AfterGap {
		return isBelowTyped || isPhrase(row.label())
	}
	return isBelowTyped && fits
}

// resemblesHeader reports whether a row has only names, of which one stands in a column of numbers or dates.
func (p *profile) resemblesHeader(row *Row, fits bool) bool {
	if p.rows == 0 || row.Filled() < 2 || !row.looksLikeNames() {
		return false
	}
	for i := range min(len(row.Cells), len(p.columns)) {
		if p.columns[i].isTyped() && classOf(row, i) == word && isWord(row.Cells[i]) {
			return true
		}
	}
	return !fits
}
