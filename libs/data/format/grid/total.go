package grid

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A row is a total if one of its numbers is the sum of those above it, and the evidence says that this is no
// accident. The evidence is counted in points: for a sum that is unlikely by chance, and for a row that is shaped
// unlike the others. A row that goes on with their dates or their numbering loses points.
const (
	enoughPoints = 3
	// certainPoints make a row a total even if a few rows of figures follow it, as tax and an average do.
	certainPoints = 5
)

// floatError is the share of a sum that adding up floats may lose.
const floatError = 1e-11

// A series is the numbers of one column so far.
type series struct {
	sums [2]float64 // as in [amount.byMark]
	// terms counts those that are not 0.
	terms int
	// largest is the greatest size of one.
	largest float64
	// The numbers are evenly spaced, by step, unless uneven is set.
	last, step float64
	uneven     bool
}

func (s *series) add(a *amount) {
	value := a.byMark[0]
	s.sums[0] += value
	s.sums[1] += a.byMark[1]
	if s.terms > 1 && value-s.last != s.step {
		s.uneven = true
	}
	s.step = value - s.last
	s.last = value
	if math.Abs(value) > s.largest {
		s.largest = math.Abs(value)
	}
	if value != 0 {
		s.terms++
	}
}

// continues reports whether an amount is the next of evenly spaced numbers, as 30 is after 10 and 20.
func (s *series) continues(a *amount) bool {
	return s.terms > 1 && !s.uneven && a.byMark[0]-s.last == s.step
}

// isNear is a quick test that every sum passes, and every sum of subtotals.
func (s *series) isNear(a *amount) bool {
	return isNear(s.sums[0], a.byMark[0]) || isNear(s.sums[1], a.byMark[1])
}

func isNear(sum, value float64) bool {
	margin := 0.002 * math.Abs(value)
	return math.Abs(sum-value) < margin || math.Abs(sum/2-value) < margin
}

// sumPoints reports whether an amount is the sum of the series, and how unlikely that is by chance.
func (s *series) sumPoints(a *amount) (points int, isSum bool) {
	digits := a.significantDigits()
	for mark, value := range a.byMark {
		exactly := floatError * math.Abs(value)
		lastPlace := math.Abs(value) / float64(a.digits)
		rounding := lastPlace * float64(s.terms) / 2
		miss := math.Abs(s.sums[mark] - value)
		switch {
		case miss < exactly:
			return s.chancePoints(a, digits), true
		case miss < rounding && s.terms > 2 && a.digits >= 100 && s.isNear(a): // published figures are rounded one by one
			return s.chancePoints(a, digits) - 2, true
		}
	}
	if s.isSumOfSubtotals(a) {
		return max(s.chancePoints(a, digits)-2, 0), true
	}
	return 0, false
}

// isSumOfSubtotals reports whether an amount is the sum of a series in which subtotals have counted each number twice.
func (s *series) isSumOfSubtotals(a *amount) bool {
	isHalf := func(mark int) bool {
		return math.Abs(s.sums[mark]/2-a.byMark[mark]) < floatError*math.Abs(a.byMark[mark])
	}
	return s.terms > 3 && (isHalf(0) || isHalf(1))
}

func (s *series) chancePoints(a *amount, digits int) int {
	switch {
	case s.terms == 1:
		return -1
	case s.continues(a):
		return 0
	case math.Abs(a.byMark[0]) <= s.largest: // numbers of both signs often add up to one like themselves
		return min(digits-1, enoughPoints)
	}
	points := min(digits, enoughPoints)
	for _, isUnlikely := range []bool{s.terms >= 3, s.terms >= 3 && a.digits >= 10, s.terms >= 5} {
		if isUnlikely {
			points++
		}
	}
	return points
}

// totalPoints weighs the current row. column is the first that has a sum, or -1 if none has.
func (p *profile) totalPoints(row *Row) (points, column int) {
	column = -1
	hasOtherNumber, hasKey := false, false
	for _, i := range p.followed {
		c := &p.columns[i]
		if c.class != number {
			continue
		}
		more, isSum := c.series.sumPoints(&c.amount)
		switch {
		case c.series.step == 1 && c.series.continues(&c.amount):
			hasKey = true
		case !isSum:
			hasOtherNumber = true
		case column < 0:
			column = i
			points = more
		case points > 0 || more > 0:
			points = max(points, 0) + max(more, 0) + 1
		}
	}
	if column < 0 {
		return 0, column
	}
	isDate := func(cell infer.Value) bool { return cell.LooksLike() == rows.Date }
	if hasKey || slices.ContainsFunc(row.Cells, isDate) {
		points -= enoughPoints
	} else if hasOtherNumber {
		points--
	}
	return points + p.shapePoints(row, column), column
}

// shapePoints weighs how a row differs from all above it: by a label among numbers or dates, and by empty cells.
// A label and its empty cells usually stand left of the sum.
func (p *profile) shapePoints(row *Row, sumColumn int) (points int) {
	if p.isSetApart(row) {
		points += 2
	}
	for i := range p.columns {
		c, class := &p.columns[i], classOf(row, i)
		isNewlyBlank := class == blank && c.counts[blank] == 0
		switch {
		case c.isTyped() && class == word && isWord(row.Cells[i]):
			points += enoughPoints
		case !isNewlyBlank:
		case i > sumColumn:
			points++
		case c.isTyped():
			points += enoughPoints
		default:
			points += 2
		}
	}
	return points
}

var totalLabel = regexp.MustCompile(`^(?i)(grand )?(totals?|totale|sum|summe|gesamt):?$`)

// saysTotal reports whether a row calls itself a total. That tells one whose numbers are not the sums, as in an extract.
func (r *Row) saysTotal() bool {
	label := r.label()
	// Checking the first letter avoids the regular expression for nearly every row.
	if len(label) < 3 || len(label) > 13 || strings.IndexByte("gst", label[0]|0x20) < 0 || !totalLabel.Match(label) {
		return false
	}
	return slices.ContainsFunc(r.Cells, func(cell infer.Value) bool { return cell.LooksLike() == rows.Decimal })
}
