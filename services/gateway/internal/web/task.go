package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func (v *visit) taskName() string { return v.r.PathValue("task") }

// taskLabel is the task's name, with the item's index if the page is about one.
func (v *visit) taskLabel() string {
	if v.Value("item") == "" {
		return v.taskName()
	}
	return record.TaskID{Task: v.taskName(), Item: v.number("item")}.Label()
}

func (v *visit) task(detail api.Detail, names ...string) (*api.TaskPage, error) {
	query := v.query(append(names, "item")...)
	query.Set("detail", string(detail))
	return v.client.Task(v.ctx, v.ID(), v.taskName(), query)
}

func (v *visit) log(attempt int, query url.Values) (*api.LogWindow, error) {
	query.Set("item", v.Value("item"))
	query.Set("attempt", strconv.Itoa(attempt))
	return v.client.Log(v.ctx, v.ID(), v.taskName(), query)
}

func taskPage(v *visit) (*view, error) {
	if id := record.ParseLabel(uuid.Nil, v.taskName()); id.Item != record.Whole {
		return redirect(fmt.Sprintf("/runs/%s/tasks/%s?item=%d", url.PathEscape(v.ID()), url.PathEscape(id.Task), id.Item)), nil
	}
	page, _, all, err := v.runView("task")
	if err != nil {
		return nil, err
	}
	tab, detail := v.Value("tab"), api.DetailStates
	if tab == "output" {
		detail = api.DetailOutputs
	}
	task, err := v.task(detail, "state", "from")
	if err != nil {
		return nil, err
	}
	if len(task.ItemStates) > 0 {
		tab = cmp.Or(tab, "items")
	}
	d, attempt := page.Data, cmp.Or(v.number("attempt"), task.Attempts)
	d["Name"], d["Label"], d["Task"], d["Tab"], d["Attempt"] = v.taskName(), v.taskLabel(), task, cmp.Or(tab, "log"), attempt
	place := slices.IndexFunc(all, func(t namedTask) bool { return t.Name == v.taskName() })
	d["Neighbours"] = paginate(all, max(min(place-pageSize/2, len(all)-pageSize), 0), pageSize).Rows
	kind := tasks.Named(task.Type)
	d["HasSQL"], d["IsStaged"] = slices.ContainsFunc(kind.Fields(), func(f tasks.Field) bool { return f.Name == "sql" }), kind.Staged
	d["HasOutput"], d["Attempts"] = len(task.Output) > 0 && string(task.Output) != "null", attemptsBefore(task.Attempts)
	page.Title = v.taskLabel() + ": " + string(task.State)
	if task.State != record.Success && !isAtWork(&task.Task) {
		d["Why"], err = v.client.Why(v.ctx, v.ID(), v.taskLabel())
		if err != nil {
			return nil, err
		}
	}
	switch {
	case tab == "output":
		page.live, d["Table"] = !task.State.Ended(), tableOf(task.Output, v.number("row"))
	case tab == "items" || attempt == 0 || task.Hidden:
	case tab == "sql":
		d["SQL"], err = v.renderedSQL(attempt)
	default:
		query := v.query("search", "before")
		query.Set("from", v.Value("at"))
		d["Log"], err = v.log(attempt, query)
		page.live = v.Value("search") == "" // a search reads the whole log
	}
	return page, err
}

// attemptsBefore lists those that a menu offers, newest first.
func attemptsBefore(latest int) (attempts []int) {
	for n := latest - 1; n > max(latest-pageSize, 0); n-- {
		attempts = append(attempts, n)
	}
	return attempts
}

// isAtWork is false for a task whose items all wait, though that counts as running.
func isAtWork(task *api.Task) bool {
	return task.State == record.Running && (len(task.ItemStates) == 0 || task.ItemStates[record.Running] > 0)
}

func (v *visit) renderedSQL(attempt int) (string, error) {
	window, err := v.log(attempt, url.Values{"search": {record.SQLPrefix}})
	if err != nil {
		return "", err
	}
	var sql strings.Builder
	for _, part := range window.Parts {
		for line := range strings.Lines(part.Text) {
			if line, isSQL := strings.CutPrefix(line, record.SQLPrefix); isSQL {
				sql.WriteString(line)
			}
		}
	}
	return sql.String(), nil
}

// A table is a page of a query's rows.
type table struct {
	Columns []string
	pageOf[[]cell]
}

type cell struct {
	Text string
	// Class is number, null or empty.
	Class string
}

// tableOf returns nil for an output that is not a query's. Numbers keep every digit.
func tableOf(output json.RawMessage, from int) *table {
	var result struct {
		Columns []string
		Rows    []json.RawMessage
	}
	if json.Unmarshal(output, &result) != nil || len(result.Columns) == 0 || result.Rows == nil {
		return nil
	}
	t := &table{result.Columns, paginate(make([][]cell, len(result.Rows)), from, pageSize)}
	for i := range t.Rows {
		var row map[string]json.RawMessage
		if json.Unmarshal(result.Rows[t.First-1+i], &row) != nil {
			return nil
		}
		for _, name := range t.Columns {
			t.Rows[i] = append(t.Rows[i], cellOf(row[name]))
		}
	}
	return t
}

func cellOf(value json.RawMessage) cell {
	const width = 500
	switch {
	case len(value) == 0 || string(value) == "null":
		return cell{"NULL", "null"}
	case value[0] == '-' || '0' <= value[0] && value[0] <= '9':
		return cell{string(value), "number"}
	default:
		return cell{Text: texttable.Cell(plain(value), width)}
	}
}

func downloadLog(v *visit) (*view, error) {
	attempt := max(v.number("attempt"), 1)
	window, err := v.log(attempt, url.Values{"from": {"0"}})
	return v.attachment(v.taskLabel()+".log", func() (err error) {
		for ; err == nil; window, err = v.log(attempt, url.Values{"from": {text(window.Later)}}) {
			for _, part := range window.Parts {
				_, failed := v.w.Write([]byte(part.Text))
				err = errors.Join(err, failed)
			}
			if window.Later == nil || err != nil {
				break
			}
		}
		return err
	}), err
}

func downloadOutput(v *visit) (*view, error) {
	task, err := v.task(api.DetailOutputs)
	return v.attachment(v.taskLabel()+".json", func() error {
		_, err := v.w.Write(task.Output)
		return err
	}), err
}
