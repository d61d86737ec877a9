// Package layout places the boxes and arrows of a graph in columns, from left to right,
// so that arrows are short, seldom cross, and go around boxes.
package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The sizes, in pixels.
const (
	BoxWidth  = 184
	BoxHeight = 52

	columnGap = 56
	rowGap    = 16
	margin    = 16
	// maxBends bounds the work on a dense graph. Further arrows go straight to their ends.
	maxBends = 4000
	sweeps   = 4
)

// A Point is a box's top left corner.
type Point struct{ X, Y int }

// An Arrow leads from one box to another, along an SVG path.
type Arrow struct {
	From, To int
	Path     string
}

// A Drawing has a place for each box.
type Drawing struct {
	Width, Height int
	Boxes         []Point
	Arrows        []Arrow
}

// A stop is a box, or the room that an arrow takes in a column which it crosses.
type stop struct {
	column, height int
	// y is that of its middle.
	y           float64
	left, right []*stop
}

// Draw takes, for each box, the boxes that have an arrow to it. There may be cycles.
func Draw(needs [][]int) Drawing {
	boxes := make([]*stop, len(needs))
	var columns [][]*stop
	add := func(column, height int) *stop {
		for len(columns) <= column {
			columns = append(columns, nil)
		}
		columns[column] = append(columns[column], &stop{column: column, height: height})
		return columns[column][len(columns[column])-1]
	}
	for i, column := range columnsOf(needs) {
		boxes[i] = add(column, BoxHeight)
	}
	var drawing Drawing
	var routes [][]*stop
	bends := 0
	for to, all := range needs {
		for _, from := range all {
			route := []*stop{boxes[from]}
			for column := boxes[from].column + 1; column < boxes[to].column && bends < maxBends; column++ {
				route = append(route, add(column, 0))
				bends = bends + 1
			}
			route = append(route, boxes[to])
			for i, s := range route[1:] {
				route[i].right, s.left = append(route[i].right, s), append(s.left, route[i])
			}
			routes = append(routes, route)
			drawing.Arrows = append(drawing.Arrows, Arrow{From: from, To: to})
		}
	}
	drawing.Width, drawing.Height = 2*margin+max(len(columns)*(BoxWidth+columnGap)-columnGap, 0), arrange(columns)
	for _, box := range boxes {
		drawing.Boxes = append(drawing.Boxes, Point{box.x(), int(box.y) - BoxHeight/2})
	}
	for i, route := range routes {
		drawing.Arrows[i].Path = path(route)
	}
	return drawing
}

func (s *stop) x() int { return margin + s.column*(BoxWidth+columnGap) }

// columnsOf puts each box right of all that it needs, and one that needs nothing just left of its first reader.
func columnsOf(needs [][]int) []int {
	columns, seen := make([]int, len(needs)), make([]bool, len(needs))
	var visit func(box int) int
	visit = func(box int) int {
		if !seen[box] {
			seen[box] = true
			for _, need := range needs[box] {
				columns[box] = max(columns[box], visit(need)+1)
			}
		}
		return columns[box]
	}
	firstReader := map[int]int{}
	for box := range needs {
		column := visit(box)
		for _, need := range needs[box] {
			firstReader[need] = min(cmp.Or(firstReader[need], column), column)
		}
	}
	for box, column := range firstReader {
		if len(needs[box]) == 0 {
			columns[box] = column - 1
		}
	}
	return columns
}

// arrange moves each stop towards its neighbours, a column at a time, and returns the height of the whole.
func arrange(columns [][]*stop) int {
	for _, column := range columns {
		spread(column)
	}
	for sweep := range 2*sweeps + 1 {
		order, neighbours := slices.All(columns), func(s *stop) []*stop { return s.left }
		if sweep%2 == 1 {
			order, neighbours = slices.Backward(columns), func(s *stop) []*stop { return s.right }
		}
		for _, column := range order {
			for _, s := range column {
				if all := neighbours(s); len(all) > 0 {
					sum := 0.0
					for _, other := range all {
						sum += other.y
					}
					s.y = sum / float64(len(all))
				}
			}
			spread(column)
		}
	}
	all := slices.Concat(columns...)
	if len(all) == 0 {
		return 2 * margin
	}
	top := slices.MinFunc(all, func(a, b *stop) int { return cmp.Compare(a.y, b.y) }).y - BoxHeight/2
	bottom := 0.0
	for _, s := range all {
		s.y += margin - top
		bottom = max(bottom, s.y+BoxHeight/2)
	}
	return int(bottom) + margin
}

// spread parts the stops of a column that overlap, moving them as little as can be:
// those that touch form a block, which sits at the mean of where its members want it.
func spread(column []*stop) {
	slices.SortStableFunc(column, func(a, b *stop) int { return cmp.Compare(a.y, b.y) })
	type block struct {
		sum  float64
		size int
	}
	var blocks []block
	offsets := make([]float64, len(column))
	for i, s := range column {
		if i > 0 {
			offsets[i] = offsets[i-1] + float64(column[i-1].height+s.height)/2 + rowGap
		}
		b := block{s.y - offsets[i], 1}
		for n := len(blocks) - 1; n >= 0 && blocks[n].sum/float64(blocks[n].size) > b.sum/float64(b.size); n-- {
			b = block{b.sum + blocks[n].sum, b.size + blocks[n].size}
			blocks = blocks[:n]
		}
		blocks = append(blocks, b)
	}
	i := 0
	for _, b := range blocks {
		for range b.size {
			column[i].y = b.sum/float64(b.size) + offsets[i]
			i = i + 1
		}
	}
}

func path(route []*stop) string {
	var d strings.Builder
	x, y := route[0].x()+BoxWidth, int(route[0].y)
	fmt.Fprintf(&d, "M%d %d", x, y)
	for i, s := range route[1:] {
		fmt.Fprintf(&d, "C%d %d %d %d %d %[4]d", x+columnGap/2, y, s.x()-columnGap/2, int(s.y), s.x())
		x, y = s.x()+BoxWidth, int(s.y)
		if i < len(route)-2 {
			fmt.Fprintf(&d, "H%d", x)
		}
	}
	return d.String()
}
