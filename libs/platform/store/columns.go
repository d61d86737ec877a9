package store

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// refMark starts a stored value that is a reference. No JSON document does.
const refMark = "@"

func valueText(v record.Value) string {
	if v.Ref != "" {
		return refMark + v.Ref
	}
	return storable(string(v.JSON))
}

// A valueColumn scans what valueText wrote.
type valueColumn record.Value

func (v *valueColumn) ScanText(text pgtype.Text) error {
	if ref, ok := strings.CutPrefix(text.String, refMark); ok {
		*v = valueColumn{Ref: ref}
	} else if text.String != "" {
		*v = valueColumn{JSON: []byte(text.String)}
	}
	return nil
}

// jsonText is for records, which can always be encoded. One that is empty takes no room.
func jsonText(value any, empty bool) string {
	if empty {
		return ""
	}
	document, _ := json.Marshal(value)
	return storable(string(document))
}

// A jsonColumn scans what jsonText wrote.
type jsonColumn struct{ into any }

func (c jsonColumn) ScanText(text pgtype.Text) error {
	if text.String == "" {
		return nil
	}
	return record.Unmarshal([]byte(text.String), c.into)
}

// storable replaces what a text column refuses. One such row would otherwise fail
// its whole batch, every time that it was tried.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// column makes one of the arrays that a statement unnests into rows.
func column[R, V any](rows []R, get func(*R) V) pgtype.FlatArray[V] {
	values := make([]V, len(rows))
	for i := range rows {
		values[i] = get(&rows[i])
	}
	return values
}

// rowsOf selects rows from parameters that are arrays of those types. In the select list, unnest
// streams; in FROM, it would first copy each array to a store of its own.
func rowsOf(types string) string {
	var columns []string
	for i, name := range strings.Fields(types) {
		columns = append(columns, fmt.Sprintf("unnest($%d::%s[])", i+1, name))
	}
	return "SELECT " + strings.Join(columns, ", ")
}

// uuidValue spares pgx the detour through text that it takes for a uuid.UUID.
func uuidValue(id uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: true} }

func uuidValues(ids []uuid.UUID) pgtype.FlatArray[pgtype.UUID] {
	return column(ids, func(id *uuid.UUID) pgtype.UUID { return uuidValue(*id) })
}

func uuidColumn(id *uuid.UUID) *zeronull.UUID { return (*zeronull.UUID)(id) }

func timeValue(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
}

func timeColumn(t *time.Time) *zeronull.Timestamptz { return (*zeronull.Timestamptz)(t) }

const runColumns = `id, workflow, version, shard, state, cancelling, error, params, given, span, parent_span,
	kind, cause, source, late, late_at, logical_date, created_at, started_at, ended_at, reapplied, shelf, stopping`

func runArrays(runs []record.Run) []any {
	type row = record.Run
	return []any{
		column(runs, func(r *row) pgtype.UUID { return uuidValue(r.ID) }),
		column(runs, func(r *row) string { return r.Workflow }),
		column(runs, func(r *row) string { return r.Version }),
		column(runs, func(r *row) int32 { return r.Shard }),
		column(runs, func(r *row) string { return string(r.State) }),
		column(runs, func(r *row) bool { return r.Cancelling }),
		column(runs, func(r *row) string { return storable(r.Error) }),
		column(runs, func(r *row) string { return valueText(r.Params) }),
		column(runs, func(r *row) string { return jsonText(r.Given, len(r.Given) == 0) }),
		column(runs, func(r *row) string { return r.Trace.Span }),
		column(runs, func(r *row) string { return r.Trace.Parent }),
		column(runs, func(r *row) string { return string(r.Kind) }),
		column(runs, func(r *row) string { return jsonText(&r.Cause, reflect.ValueOf(r.Cause).IsZero()) }),
		column(runs, sourceOf),
		column(runs, func(r *row) bool { return r.Late }),
		column(runs, func(r *row) pgtype.Timestamptz { return timeValue(r.LateAt) }),
		column(runs, func(r *row) pgtype.Timestamptz { return pgtype.Timestamptz{Time: r.LogicalDate, Valid: true} }),
		column(runs, func(r *row) pgtype.Timestamptz { return timeValue(r.CreatedAt) }),
		column(runs, func(r *row) pgtype.Timestamptz { return timeValue(r.StartedAt) }),
		column(runs, func(r *row) pgtype.Timestamptz { return timeValue(r.EndedAt) }),
		column(runs, func(r *row) string { return jsonText(r.Reapplied, len(r.Reapplied) == 0) }),
		column(runs, func(r *row) int { return r.SpillQueue }),
		column(runs, func(r *row) string { return jsonText(r.Stopping, len(r.Stopping) == 0) }),
	}
}

func sourceOf(r *record.Run) string {
	switch {
	case r.Cause.Parent != nil:
		return "run:" + r.Cause.Parent.ID.String()
	case r.Cause.EventID != "":
		return "event:" + storable(r.Cause.EventID)
	default:
		return ""
	}
}

func scanRun(row pgx.CollectableRow) (r record.Run, err error) {
	err = row.Scan(uuidColumn(&r.ID), &r.Workflow, &r.Version, &r.Shard, (*string)(&r.State), &r.Cancelling, &r.Error,
		(*valueColumn)(&r.Params), jsonColumn{&r.Given}, &r.Trace.Span, &r.Trace.Parent,
		(*string)(&r.Kind), jsonColumn{&r.Cause}, nil, &r.Late, timeColumn(&r.LateAt),
		&r.LogicalDate, &r.CreatedAt, timeColumn(&r.StartedAt), timeColumn(&r.EndedAt), jsonColumn{&r.Reapplied},
		&r.SpillQueue, jsonColumn{&r.Stopping})
	return r, err
}

// taskColumns lists a task's columns, with expressions for the two that may be large.
func taskColumns(output, items string) string {
	return "run, task, item, state, attempt, failures, losses, worker, " + output + ", error, " + items +
		", item_count, queued_at, started_at, ended_at, standing"
}

func taskArrays(tasks []record.Task) []any {
	type row = record.Task
	return []any{
		column(tasks, func(t *row) pgtype.UUID { return uuidValue(t.Run) }),
		column(tasks, func(t *row) string { return t.Task }),
		column(tasks, func(t *row) int { return t.Item }),
		column(tasks, func(t *row) string { return string(t.State) }),
		column(tasks, func(t *row) int { return t.Attempt }),
		column(tasks, func(t *row) int { return t.Failures }),
		column(tasks, func(t *row) int { return t.Losses }),
		column(tasks, func(t *row) string { return storable(t.Worker) }),
		column(tasks, func(t *row) string { return valueText(t.Output) }),
		column(tasks, func(t *row) string { return storable(t.Error) }),
		column(tasks, func(t *row) string { return valueText(t.Items) }),
		column(tasks, func(t *row) int { return t.ItemCount }),
		column(tasks, func(t *row) pgtype.Timestamptz { return timeValue(t.QueuedAt) }),
		column(tasks, func(t *row) pgtype.Timestamptz { return timeValue(t.StartedAt) }),
		column(tasks, func(t *row) pgtype.Timestamptz { return timeValue(t.EndedAt) }),
		column(tasks, func(t *row) string { return jsonText(&t.TaskDetails, t.IsEmpty()) }),
	}
}

// scanTasks calls each with each row, which it must copy to keep.
func scanTasks(rows pgx.Rows, each func(*record.Task)) error {
	var t record.Task
	_, err := pgx.ForEachRow(rows, []any{
		uuidColumn(&t.Run), &t.Task, &t.Item, (*string)(&t.State), &t.Attempt, &t.Failures, &t.Losses, &t.Worker,
		(*valueColumn)(&t.Output), &t.Error, (*valueColumn)(&t.Items), &t.ItemCount,
		timeColumn(&t.QueuedAt), timeColumn(&t.StartedAt), timeColumn(&t.EndedAt), jsonColumn{&t.TaskDetails},
	}, func() error {
		each(&t)
		t = record.Task{}
		return nil
	})
	return err
}

func storables(texts []string) []string {
	return column(texts, func(text *string) string { return storable(*text) })
}
