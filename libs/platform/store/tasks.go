package store

import (
	"context"
	"math"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Outputs calls visit with the output of a task or an item. Given Whole for a for_each
// task, it calls visit with that of each item instead, in order.
func (s *Store) Outputs(ctx context.Context, id record.TaskID, visit func(record.Value) error) error {
	rows, _ := s.pool.Query(ctx, `
		SELECT output FROM sluice.tasks
		WHERE run = $1 AND task = $2 AND items = '' AND item BETWEEN $3 AND CASE $3 WHEN -1 THEN 2147483647 ELSE $3 END
		ORDER BY item`, uuidValue(id.Run), storable(id.Task), id.Item)
	var output record.Value
	_, err := pgx.ForEachRow(rows, []any{(*valueColumn)(&output)}, func() error {
		defer func() { output = record.Value{} }()
		return visit(output)
	})
	return err
}

// taskRows holds what has been read of some runs' tasks.
type taskRows struct {
	byRun map[uuid.UUID]*Snapshot
	// room is how many more bytes of outputs and errors are kept whole.
	room int
}

// readBudget bounds the outputs and errors that one read keeps for showing. 100,000 items may have 6 GB.
const readBudget = 24 << 20

// newTaskRows keeps within readBudget, unless the rows are for the engine.
func newTaskRows(detail Detail) *taskRows {
	if detail == Rows {
		return unboundedTaskRows()
	}
	return &taskRows{byRun: map[uuid.UUID]*Snapshot{}, room: readBudget}
}

func unboundedTaskRows() *taskRows {
	return &taskRows{byRun: map[uuid.UUID]*Snapshot{}, room: math.MaxInt}
}

// shorten leaves out a long output, a long error's end, and earlier attempts, once there is no room for them.
func (t *taskRows) shorten(task *record.Task) {
	const short, sizeOfTry = 256, 500
	t.room -= len(task.Output.JSON) + len(task.Error) + sizeOfTry*len(task.Earlier)
	if t.room >= 0 {
		return
	}
	if len(task.Output.JSON) > short {
		task.Output = record.Value{Ref: unread}
	}
	if len(task.Error) > short {
		task.Error = strings.ToValidUTF8(task.Error[:short], "") + "…"
	}
	task.Earlier = nil
}

// IsUnread reports whether a value stands for an output that was left out of a Snapshot.
func IsUnread(v record.Value) bool { return v.Ref == unread }

// unread is the Ref that stands for an output which was not read, or not kept.
const unread = "unread"

const shortOutput = "CASE WHEN octet_length(output) <= 256 THEN output ELSE '" + refMark + unread + "' END"

// ownOutput leaves out the outputs of items.
const ownOutput = "CASE item WHEN -1 THEN output END"

// stagedItems reads the list only of a task in stages, for its labels.
const stagedItems = `CASE WHEN item = -1 AND standing LIKE '%"stages":%' THEN items ELSE '' END`

var columnsFor = map[Detail]string{
	States:  taskColumns(shortOutput, "''"),
	Outputs: taskColumns(ownOutput, "''"),
	Items:   taskColumns("output", stagedItems),
	Rows:    taskColumns(ownOutput, "items"),
}

// queueTasks reads tasks after their runs, so they are never older than the run's own state.
func queueTasks(batch *pgx.Batch, runs []uuid.UUID, detail Detail) *taskRows {
	tasks := newTaskRows(detail)
	if detail == NoTasks {
		return tasks
	}
	const ofRuns = " FROM sluice.tasks WHERE run = ANY ($1)"
	if detail >= Items {
		batch.Queue("SELECT "+columnsFor[detail]+ofRuns+" ORDER BY run, item", uuidValues(runs)).Query(tasks.read)
		return tasks
	}
	batch.Queue("SELECT "+columnsFor[detail]+ofRuns+" AND item = -1", uuidValues(runs)).Query(tasks.read)
	batch.Queue("SELECT run, task, state, count(*)"+ofRuns+" AND item >= 0 GROUP BY 1, 2, 3", uuidValues(runs)).Query(tasks.readCounts)
	return tasks
}

func (t *taskRows) of(run uuid.UUID) *Snapshot {
	if t.byRun[run] == nil {
		t.byRun[run] = &Snapshot{}
	}
	return t.byRun[run]
}

func (t *taskRows) read(rows pgx.Rows) error {
	return scanTasks(rows, func(task *record.Task) {
		t.shorten(task)
		run := t.of(task.Run)
		run.Tasks = append(run.Tasks, *task)
		if task.Item != record.Whole {
			run.count(task.Task, task.State, 1)
		}
	})
}

func (t *taskRows) readCounts(rows pgx.Rows) error {
	var run uuid.UUID
	var task, state string
	var n int
	_, err := pgx.ForEachRow(rows, []any{uuidColumn(&run), &task, &state, &n}, func() error {
		t.of(run).count(task, record.State(state), n)
		return nil
	})
	return err
}

func (t *taskRows) fill(run *Snapshot) {
	if read := t.byRun[run.ID]; read != nil {
		run.Tasks = read.Tasks
		run.ItemStates = read.ItemStates
	}
}

func (s *Snapshot) count(task string, state record.State, n int) {
	if s.ItemStates == nil {
		s.ItemStates = map[string]map[record.State]int{}
	}
	if s.ItemStates[task] == nil {
		s.ItemStates[task] = map[record.State]int{}
	}
	s.ItemStates[task][state] += n
}
