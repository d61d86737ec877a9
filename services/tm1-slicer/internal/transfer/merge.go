package transfer

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
)

// mergeMemory is shared out among the buffers of a cube's slices.
const mergeMemory = 8 << 20

// A cursor is a slice's place in the merge.
type cursor struct {
	*stagedFile
	slice int
	// patch buffers the changes to cells that the slice shares with others.
	patch []byte
}

// cursors is a heap, ordered by cell and then by slice.
type cursors []*cursor

func (c cursors) Len() int      { return len(c) }
func (c cursors) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *cursors) Push(any)     { panic("all cursors are there from the start") }

func (c cursors) Less(i, j int) bool {
	return cmp.Or(slices.Compare(c[i].elements, c[j].elements), c[i].slice-c[j].slice) < 0
}

func (c *cursors) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}

// A merger does a k-way merge of a cube's slices in cell order, so its memory does not grow with their size. If
// several slices have a cell, the first gets the merged value and the others drop it. So no two writes share a
// cell, and each may be repeated.
type merger struct {
	*job
	checked *checkResult
	cube    *tm1.Cube
	buffer  int
	open    cursors
}

func (j *job) merge(ctx context.Context, v *checkResult, index int) error {
	m := &merger{job: j, checked: v, cube: j.plan.Cubes[index].Cube, buffer: min(max(mergeMemory/len(v.Slices), 512), wholeBuffer)}
	cleared, err := j.clearedSourceMask(ctx, v, m.cube)
	if err != nil || len(v.Slices) == 1 && cleared == nil {
		return err
	}
	var all []*cursor
	for i, s := range v.Slices {
		if j.plan.Slices[i].Cube != index || s.Rows == 0 {
			continue
		}
		file, err := j.open(j.path(s.File), m.buffer, &header{})
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := file.next(len(m.cube.Dimensions)); err != nil {
			return err
		}
		all = append(all, &cursor{stagedFile: file, slice: i})
	}
	m.open = slices.Clone(all)
	heap.Init(&m.open)
	for cell, n := []int32{}, 0; len(m.open) > 0; n++ {
		cell = append(cell[:0], m.open[0].elements...)
		if inRegion(cleared, cell) {
			return refuse("source_clear_set_mdx_list would clear %s, which the task writes", m.cube.Describe(cell))
		} else if n%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := m.mergeCell(cell); err != nil {
			return err
		}
	}
	for _, c := range all {
		if err := m.finishPatch(c); err != nil {
			return err
		}
	}
	return nil
}

// advance moves the first cursor on.
func (m *merger) advance() error {
	found, err := m.open[0].next(len(m.cube.Dimensions))
	if found {
		heap.Fix(&m.open, 0)
	} else {
		heap.Pop(&m.open)
	}
	return err
}

// mergeCell takes a cell from all the slices that have it.
func (m *merger) mergeCell(cell []int32) error {
	owner := m.open[0]
	value := m.open[0].value
	met := false
	err := m.advance()
	for ; err == nil && len(m.open) > 0 && slices.Equal(m.open[0].elements, cell); met = true {
		other := m.open[0]
		if !m.sums() && value.Number != 0 && other.value.Number != 0 {
			err = errors.New("map them apart, or set sum_numeric_duplicates to add them up")
		} else {
			value, err = m.conflicts().Merge(value, other.value)
		}
		if err != nil {
			return refuse("slices %s and %s meet in %s: %w", m.plan.Slices[owner.slice].Label, m.plan.Slices[other.slice].Label, m.cube.Describe(cell), err)
		}
		m.checked.Counts.Merged++
		err = errors.Join(m.addToPatch(other, cell, tm1.Value{Kind: writtenElsewhere}), m.advance())
	}
	if met && err == nil {
		return m.addToPatch(owner, cell, value)
	}
	return err
}

func (m *merger) addToPatch(c *cursor, cell []int32, value tm1.Value) error {
	c.patch = appendCell(c.patch, cell, value)
	if len(c.patch) < m.buffer {
		return nil
	}
	return m.appendPatch(c, false)
}

func (m *merger) appendPatch(c *cursor, sync bool) error {
	name := fmt.Sprintf("%s/patch-%d-%d", dataFolder, c.slice, m.attempt.Attempt)
	file, err := os.OpenFile(m.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(c.patch)
	if err == nil && sync {
		err = file.Sync()
	}
	m.checked.Slices[c.slice].Patch = name
	c.patch = c.patch[:0]
	return errors.Join(err, file.Close())
}

func (m *merger) finishPatch(c *cursor) error {
	if c.patch == nil {
		return nil
	} else if err := m.appendPatch(c, true); err != nil {
		return err
	}
	return m.staging.Keep(m.path(m.checked.Slices[c.slice].Patch))
}
