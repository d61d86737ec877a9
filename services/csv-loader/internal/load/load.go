// Package load runs `csv.load` tasks.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Handler returns the handler of `csv.load`.
func Handler(dialects sqldb.Dialects) worker.Handler {
	return worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *csvspec.Load) (template.Value, error) {
		j := &job{attempt: attempt, spec: spec}
		if err := j.options().Check(); err != nil {
			return nil, fault.Permanent(err)
		}
		session, err := database.Open(ctx, dialects, attempt, spec.Connection)
		if err != nil {
			return nil, err
		}
		defer session.Close(ctx)
		table, err := load.Write(ctx, attempt, session, load.Spec{
			Connection: spec.Connection, Table: spec.Table, IfExists: spec.IfExists, ReplaceWhere: spec.ReplaceWhere, Columns: spec.Columns,
			Allowed: load.Allowed{ChangeColumns: spec.ChangeColumns, Empty: spec.AllowEmpty},
		}, j.load)
		if err != nil {
			return nil, err
		}
		if j.report != "" {
			attempt.Log.Printf("%s", j.report)
		}
		return table, nil
	})
}

// A job is one attempt at a load.
type job struct {
	attempt *worker.Attempt
	spec    *csvspec.Load
	report  string // for the log, once the load is committed
}

func (j *job) options() csvfile.Options {
	s := j.spec
	return csvfile.Options{
		Delimiter: s.Delimiter, Decimal: s.Decimal, DateFormat: s.DateFormat, Encoding: s.Encoding, Nulls: s.Nulls,
		HeaderLine: s.HeaderLine, NoHeader: s.NoHeader, UnitRows: s.UnitRows, FooterRows: s.FooterRows, Rename: s.Rename,
	}
}

func (j *job) load(ctx context.Context, target *load.Target) error {
	source, err := j.open(ctx)
	if err != nil {
		return blameFile(fmt.Errorf("source: %w", err))
	}
	defer source.Close()
	options := j.options()
	options.Hints = target.Hints()
	err = csvfile.ReadFiles(source.Files, options, func(union *csvfile.Union) error {
		source.BytesRead.Store(0)
		count, columns, err := target.Load(ctx, &metered{Union: union, attempt: j.attempt, source: source})
		if target.Writes() {
			j.report = describe(source.Files, union, columns, count, target.Name())
		}
		return err
	})
	// This comes first, since half a row is a fault that the finished file will not have.
	return cmp.Or(source.CheckUnchanged(), blameFile(err))
}

func (j *job) open(ctx context.Context) (*files.Source, error) {
	resolver := files.NewResolver(j.attempt)
	defer resolver.Close()
	found, err := files.Find(ctx, resolver, j.spec.Source)
	if err != nil {
		return nil, err
	}
	var downloaded int64
	progress := func(change int64) {
		downloaded += change
		j.attempt.Progress(0, downloaded, 0)
	}
	options := location.CopyOptions{Progress: progress, CheckWebAnswer: csvfile.CheckWebAnswer}
	return files.Open(ctx, found, options, archive.Selection{Extensions: csvfile.Extensions, Pattern: j.spec.Member})
}

// blameFile keeps a fault in a file's content from being retried.
func blameFile(err error) error {
	if errors.As(err, new(*archive.Error)) {
		return fault.Permanent(err)
	}
	return err
}

// metered is rows that report the progress of their reading.
type metered struct {
	*csvfile.Union
	attempt *worker.Attempt
	source  *files.Source
	count   int64
}

func (m *metered) Next() bool {
	const rowsPerReport = 1024
	more := m.Union.Next()
	if more {
		m.count++
	}
	if !more || m.count%rowsPerReport == 0 {
		m.attempt.Progress(m.count, min(m.source.BytesRead.Load(), m.source.Size), m.source.Size)
	}
	return more
}

// describe says what was loaded, and how the file was read.
func describe(files []archive.File, union *csvfile.Union, columns []sqldb.Column, count int64, table string) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = fmt.Sprintf("%q %s", c.Name, cmp.Or(c.Native, c.Type.String()))
	}
	from := fmt.Sprintf("%d files, from %s to %s", len(files), files[0].Name, files[len(files)-1].Name)
	if delimiter, firstLine := union.Layout(); len(files) == 1 {
		from = fmt.Sprintf("%s, whose table starts on line %d and is split at %q", files[0].Name, firstLine, delimiter)
	}
	lines := []string{
		fmt.Sprintf("Loaded %s into %s from %s.", sqldb.CountRows(count), table, from),
		"Columns: " + strings.Join(names, ", ") + ".",
	}
	return strings.Join(append(lines, union.Notes()...), "\n")
}
