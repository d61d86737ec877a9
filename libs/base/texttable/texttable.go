// Package texttable draws rows of data for a terminal or a log.
package texttable

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// Cell makes text fit on one line of that width, with nothing that a terminal would act on.
func Cell(text string, width int) string {
	return runewidth.Truncate(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text), width, "…")
}

// Lines draws rows of cells, of which the first is the header. The columns that
// numeric marks are aligned to the right.
func Lines(rows [][]string, numeric []bool) []string {
	if len(rows) == 0 {
		return nil
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	var lines []string
	for n, row := range rows {
		padded, rule := make([]string, len(row)), make([]string, len(row))
		for i, cell := range row {
			padded[i] = runewidth.FillRight(cell, widths[i])
			rule[i] = strings.Repeat("-", widths[i])
			if numeric[i] {
				padded[i] = runewidth.FillLeft(cell, widths[i])
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(padded, " | "), " "))
		if n == 0 {
			lines = append(lines, strings.Join(rule, "-+-"))
		}
	}
	return lines
}

// Count formats a number of things, such as 1 row or 2 rows.
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
