package apiload

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/oauth"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
)

// epochKey is that of a note which is part of the keys of the others. Whoever finds the table empty
// renews it, so that every task which loads the table reads all again.
const epochKey = "api"

// progress is what a table's notes say of one task.
type progress struct {
	position position
	// fields lists those that the task's records have had.
	fields []string
	epoch  string
	// isNew says that the epoch has yet to be stored.
	isNew bool
}

// A position is how far one request has been read. It is stored in ledgers, so its keys must never change.
type position struct {
	Mark string `json:"mark,omitempty"`
	// Override is the id of the operator's last override that has been applied.
	Override string `json:"override,omitempty"`
	// Revision is new with each load.
	Revision string `json:"revision"`
}

// define takes the request of a first run.
func (j *job) define(request *webcall.Request) string {
	spec := j.spec
	templates, _ := template.ToJSON(template.NewList(spec.Query.Written, spec.JSON.Written, spec.Form.Written)) // they came as JSON
	return oauth.Digest(spec.Source.Connection, request.Digest(), string(templates), spec.Records, spec.Watermark, fmt.Sprint(spec.Keys, spec.Nulls, spec.Rename))
}

func (j *job) noteKeys(epoch string) (position, fields string) {
	return "api position " + epoch + " " + j.definition, "api fields " + epoch + " " + j.attempt.Workflow + " " + j.attempt.Task
}

// findProgress holds the table's lock only to read its notes. It also finds a wrong connection before any page is asked for.
func (j *job) findProgress(ctx context.Context) error {
	session, err := database.Open(ctx, j.dialects, j.attempt, j.spec.Connection)
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	if j.merge() == nil || j.spec.Table == "" {
		return nil
	}
	return session.Transaction(ctx, sqldb.ReadCommitted, func() error {
		table, err := tables.Lock(ctx, session, j.spec.Table, j.attempt.LedgerKey())
		if err != nil || !table.Exists() {
			return err
		}
		_, j.found, err = j.readProgress(ctx, table)
		return err
	})
}

func (j *job) readProgress(ctx context.Context, table *tables.Table) (notes *tables.Notes, p progress, err error) {
	notes, err = table.Notes(ctx)
	if err != nil {
		return nil, p, err
	}
	hasRows := false
	if table.Exists() {
		hasRows, err = table.HasRows(ctx, nil)
		if err != nil {
			return nil, p, err
		}
	}
	stored, err := notes.Read(ctx, []string{epochKey})
	if err != nil {
		return nil, p, err
	}
	p.epoch = stored[epochKey]
	if p.epoch == "" || !hasRows {
		p.epoch, p.isNew = rand.Text(), true
	}
	positionKey, fieldsKey := j.noteKeys(p.epoch)
	stored, err = notes.Read(ctx, []string{positionKey, fieldsKey})
	if err != nil {
		return nil, p, err
	}
	err = cmp.Or(json.Unmarshal([]byte(cmp.Or(stored[positionKey], "{}")), &p.position), json.Unmarshal([]byte(cmp.Or(stored[fieldsKey], "[]")), &p.fields))
	if err != nil {
		return nil, p, fault.Permanent(fmt.Errorf("the table's row in sluice_ledger is damaged: %w", err))
	}
	return notes, p, nil
}

// startingMark is the one that the last load left, unless an operator has set another since. A new request or table has none.
func (j *job) startingMark() string {
	last, override := j.found.position, j.attempt.WatermarkOverride
	if last.Revision != "" && override != nil && override.ID != last.Override {
		return override.Value
	}
	return last.Mark
}

func (j *job) recordProgress(ctx context.Context, notes *tables.Notes, current progress) error {
	positionKey, fieldsKey := j.noteKeys(current.epoch)
	changed := map[string]any{}
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(current.fields, j.batch.fields))))
	if len(fields) > len(current.fields) {
		changed[fieldsKey] = fields
	}
	if j.spec.Watermark != "" {
		next := position{Mark: j.marks.highest(), Override: current.position.Override, Revision: rand.Text()}
		if override := j.attempt.WatermarkOverride; override != nil {
			next.Override = override.ID
		}
		changed[positionKey] = next
	}
	for key, value := range changed {
		note, _ := json.Marshal(value) // texts always encode
		if err := notes.Write(ctx, key, string(note)); err != nil {
			return err
		}
	}
	if !current.isNew {
		return nil
	}
	return notes.Write(ctx, epochKey, current.epoch)
}
