package transfer

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/mapping"
)

// resolveIncrements converts a slice's increments into absolute values, which are safe to write again. They are
// added to the values that the first attempt read. A retry fails if a cell holds neither that value nor the sum,
// since someone else has written it.
func (j *job) resolveIncrements(ctx context.Context, cells *tm1.Cells) error {
	client, err := j.connect(ctx, j.targetConnection)
	if err != nil {
		return err
	}
	now := &tm1.Cells{Cube: cells.Cube, Elements: cells.Elements, Values: make([]tm1.Value, len(cells.Values))}
	if err := client.Inspect(ctx, cells, func(i int, cell *tm1.Cell) { now.Values[i] = mapping.Number(cell.Number) }); err != nil {
		return err
	}
	before, err := j.baseValues(now)
	if err != nil {
		return err
	} else if !slices.Equal(before.Elements, cells.Elements) {
		return refuse("the slice has other cells than when it was first added to the target; clear the whole task")
	}
	for i := range cells.Values {
		old, found := before.Values[i].Number, now.Values[i].Number
		cells.Values[i].Number += old
		if found != old && !isNear(found, cells.Values[i].Number) {
			return refuse("%s was changed to %s after an earlier attempt, which may have raised it from %s to %s; "+
				"set it to one of those, finish the task, and make the change again",
				cells.Cube.Describe(cells.At(i)), rowdata.Mark(now.Values[i].String()), rowdata.Mark(before.Values[i].String()), rowdata.Mark(cells.Values[i].String()))
		}
	}
	return j.save(j.addedMark())
}

// isNear compares numbers with a tolerance, since a server may return only 15 digits.
func isNear(found, written float64) bool { return math.Abs(found-written) <= 1e-14*math.Abs(written) }

// baseValues stores the target's current values, unless another attempt already has, and returns the stored ones.
func (j *job) baseValues(now *tm1.Cells) (*tm1.Cells, error) {
	first := j.path(fmt.Sprintf("%s/before-%d", dataFolder, j.step.Index))
	own := fmt.Sprintf("%s-%d", first, j.attempt.Attempt)
	if err := j.saveCells(own, &header{Counts: mapping.Counts{Read: len(now.Values)}}, now); err != nil {
		return nil, err
	} else if err := j.staging.KeepAs(own, first); err != nil {
		return nil, err
	}
	return j.loadCells(first, now.Cube)
}

// addedMark returns the path of a marker file, which records that some plan has already added increments to the
// target.
func (j *job) addedMark() string {
	return filepath.Join(j.path(".."), fmt.Sprint("added-", j.attempt.Reapplied))
}
