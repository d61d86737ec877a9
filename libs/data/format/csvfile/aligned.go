package csvfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// refuseFixedWidth returns an error if the head of a file looks like fixed-width text, and otherwise the one given.
func refuseFixedWidth(text decoded, found layout, s *settings, otherwise error) error {
	const longestTitle = 8
	isDelimited := found.fit > 0.5
	if isDelimited && (found.Width > 3 || found.delimiter != ',') { // a name or an amount may hold a comma
		return otherwise
	}
	lines := slices.DeleteFunc(sample(text, dialect{}, s.StartLine(), (*scanner).scanLine), func(r *grid.Row) bool { return isRule(r.Raw) })
	for top := 0; top <= longestTitle && top+1 < len(lines); top++ {
		block := newTextBlock(lines[top:])
		starts, padded := block.columnStarts()
		switch {
		case isDelimited && padded < 2:
		case top == 0 && (padded > 0 || block.hasTypedColumn(starts)):
			return block.refusal(starts, false)
		case padded > 0 && block.outweighs(top):
			return block.refusal(starts, true)
		case top == 0 && !isDelimited && block.looksPacked():
			return block.refusal(nil, false)
		}
	}
	return otherwise
}

// A textBlock is lines that may be cut at fixed widths.
type textBlock struct {
	firstLine int
	lines     [][]rune
	longest   int
}

// newTextBlock takes the lines down to an empty one that has only a few notes below it.
func newTextBlock(lines []*grid.Row) textBlock {
	b := textBlock{firstLine: lines[0].Line}
	for i, line := range lines {
		if line.AfterGap && i > 2 && 2*i >= len(lines) {
			break
		}
		b.lines = append(b.lines, bytes.Runes(line.Raw))
		b.longest = max(b.longest, len(b.lines[i]))
	}
	return b
}

// outweighs reports whether the block is a table below that many lines of title, and not only the end of a list.
func (b textBlock) outweighs(title int) bool {
	return len(b.lines) > 2 && len(b.lines) >= title && 2*b.paddedLines() > len(b.lines)
}

func (b textBlock) paddedLines() (count int) {
	for _, line := range b.lines {
		if padding.MatchString(string(line)) {
			count++
		}
	}
	return count
}

// columnStarts returns where text follows a stretch that is blank in every line. padded counts those
// places that have two spaces before them in some line, which words in a sentence have not.
func (b textBlock) columnStarts() (starts []int, padded int) {
	isGutter := make([]bool, b.longest)
	for at := range isGutter {
		isGutter[at] = !slices.ContainsFunc(b.lines, func(line []rune) bool { return at < len(line) && line[at] != ' ' })
	}
	for at := slices.Index(isGutter, false) + 1; at < b.longest; at++ {
		if !isGutter[at-1] || isGutter[at] {
			continue
		}
		reaching, hasPadding, hasDelimiter := 0, false, false
		for _, line := range b.lines {
			if at >= len(line) {
				continue
			}
			reaching++
			hasPadding = hasPadding || line[at-2] == ' ' || line[at] == ' '
			hasDelimiter = hasDelimiter || isNextToDelimiter(line, at)
		}
		if hasDelimiter || 2*reaching <= len(b.lines) {
			continue
		}
		starts = append(starts, at)
		if hasPadding && at < len(b.lines[0]) {
			padded++
		}
	}
	return starts, padded
}

// isNextToDelimiter reports whether the spaces around a place only pad a delimited field.
func isNextToDelimiter(line []rune, at int) bool {
	before, after := at-1, at
	for before > 0 && line[before] == ' ' {
		before--
	}
	for after < len(line)-1 && line[after] == ' ' {
		after++
	}
	return strings.ContainsRune(delimiters+`"`, line[before]) || strings.ContainsRune(delimiters+`"`, line[after])
}

// field returns the text of a line in one of the columns that begin at 0 and at starts.
func (b textBlock) field(line int, starts []int, column int) infer.Value {
	edges := slices.Concat([]int{0}, starts, []int{b.longest})
	text := b.lines[line]
	return infer.Value{Text: []byte(string(text[min(edges[column], len(text)):min(edges[column+1], len(text))]))}
}

// hasTypedColumn reports whether cutting the lines there bares a column of numbers or dates, which whole lines are not.
func (b textBlock) hasTypedColumn(starts []int) bool {
	isTyped := func(starts []int, column int) bool {
		for line := 1; line < len(b.lines); line++ {
			if b.field(line, starts, column).LooksLike() == rows.Text {
				return false
			}
		}
		return true
	}
	if len(starts) == 0 || len(b.lines) < 3 || isTyped(nil, 0) {
		return false
	}
	for column := range len(starts) + 1 {
		if isTyped(starts, column) {
			return true
		}
	}
	return false
}

var (
	// padding matches two spaces or more between other text.
	padding = regexp.MustCompile(`\S  +\S`)
	// oneCode matches a UUID or a hash, of which a list has lines of one length too.
	oneCode = regexp.MustCompile(`^[[:xdigit:]-]{32,}$`)
)

// looksPacked reports whether the lines are records whose fields touch: the first has digits as a header would
// not, and either they have one length or most have padding inside.
func (b textBlock) looksPacked() bool {
	const shortest = 12
	first := string(b.lines[0])
	isOneValue := b.field(0, nil, 0).LooksLike() != rows.Text || oneCode.MatchString(first)
	if !strings.ContainsFunc(first, unicode.IsDigit) || isOneValue && !isLongNumber(first) {
		return false
	}
	isEven := !slices.ContainsFunc(b.lines, func(line []rune) bool { return len(line) != b.longest })
	padded := b.paddedLines()
	return 2*padded > len(b.lines) || isEven && (padded > 0 || b.longest >= shortest)
}

// isLongNumber reports whether text is more digits than an amount or an id has.
func isLongNumber(text string) bool { return len(text) > 20 && strings.Trim(text, "0123456789") == "" }

func (b textBlock) refusal(starts []int, hasTitle bool) error {
	const cause, otherwise = "the file looks like fixed-width text (%s); set `widths`", ", or `delimiter: \",\"` if it is CSV"
	excerpt := rowdata.Excerpt([]byte(string(b.lines[0])))
	if starts == nil {
		return rows.ErrorAt(b.firstLine, "", cause+" to each column's name and length, as in {id: 6, name: 20}"+otherwise, excerpt)
	}
	names := b.names(starts)
	widths, start := make([]Width, len(names)), 0
	for i, end := range append(starts, b.longest) {
		widths[i] = Width{Name: names[i], Characters: end - start}
		start = end
	}
	text, settings := describeWidths(widths)
	refusal := rows.ErrorAt(b.firstLine, "", cause+", perhaps to %s", excerpt, rowdata.Mark(text)).Suggest("widths", settings)
	if hasTitle {
		refusal.Cause += fmt.Sprintf(", with `skip_lines: %d`", b.firstLine-1)
		refusal = refusal.Suggest("skip_lines", b.firstLine-1)
	}
	refusal.Cause += otherwise
	return refusal
}

// names returns the first line's fields if they look like a header, and otherwise column_1, column_2 and so on.
func (b textBlock) names(starts []int) []string {
	first, second := &grid.Row{}, &grid.Row{}
	for column := range len(starts) + 1 {
		first.Cells = append(first.Cells, b.field(0, starts, column))
		second.Cells = append(second.Cells, b.field(1, starts, column))
	}
	names := make([]string, len(first.Cells))
	if first.IsHeaderOf([]*grid.Row{second}) {
		for i, cell := range first.Cells {
			names[i] = string(infer.Trim(cell.Text))
		}
	}
	rows.NameApart(names)
	return names
}
