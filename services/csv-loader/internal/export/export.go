// Package export runs the export of every file format, such as `csv.export`.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/handlers/frame"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Handler returns the handler of a format's export.
func Handler(f *format.Format, dialects sqldb.Dialects) worker.Handler {
	return worker.HandleSpec(f.Export, func(ctx context.Context, attempt *worker.Attempt, whole tasks.ExportSpec) (template.Value, error) {
		spec := whole.Common()
		if err := check(spec); err != nil {
			return nil, fault.Permanent(err)
		}
		resolver := files.NewResolver(attempt)
		defer resolver.Close()
		target, err := resolver.File(ctx, spec.Path)
		if err != nil {
			return nil, fmt.Errorf("path: %w", err)
		}
		writer, err := f.WriterFor(whole, target.Name())
		if err != nil {
			return nil, fault.Permanent(err)
		}
		j := &job{attempt: attempt, spec: spec, writer: writer}
		if spec.Source.Frame.Key == "" {
			j.session, err = database.Open(ctx, dialects, attempt, cmp.Or(spec.Source.Table.Connection, spec.Connection))
			if err != nil {
				return nil, err
			}
			defer j.session.Close(ctx)
			j.query, err = j.parse(ctx)
			if err != nil {
				return nil, err
			}
		}
		if err := target.Replace(ctx, func(out io.Writer) error { return j.write(ctx, out) }); err != nil {
			return nil, err
		}
		attempt.Log.Printf("Wrote %s to %s.", sqldb.CountRows(j.file.Rows), target)
		return files.DescribeWritten(ctx, target, j.file.Size).WithRows(j.file.Rows).Value(), nil
	})
}

func check(spec *tasks.FileExport) error {
	switch {
	case len(spec.Source.Columns) > 0:
		return errors.New("source: expected a table or a frame, not rows; `sql.load` makes a table of them")
	case (!spec.Source.IsTable() && spec.Source.Frame.Key == "") == (spec.SQL == ""):
		return errors.New("give either `source` or `sql`")
	case spec.SQL != "" && spec.Connection == "":
		return errors.New("`sql` needs a `connection`")
	default:
		return nil
	}
}

// A job is one attempt at an export.
type job struct {
	attempt *worker.Attempt
	spec    *tasks.FileExport
	writer  format.Writer
	// A frame needs no session or query.
	session sqldb.Session
	query   *sqltext.Statement
	file    tasks.File
}

func (j *job) parse(ctx context.Context) (*sqltext.Statement, error) {
	require := func(name string) error { return database.RequireInput(ctx, j.session, j.attempt, name) }
	if j.spec.SQL == "" {
		from := j.spec.Source
		selection, err := database.Select(ctx, j.attempt, j.session, from.Table.Connection, from.Table.Name, from.Selection)
		if err != nil {
			return nil, err
		}
		return selection.Rows(), nil
	}
	scope := sqltext.Scope{Template: j.attempt.Template, Params: j.spec.Params, Connection: j.spec.Connection, Require: require}
	source, err := scope.Render("sql", j.spec.SQL)
	if err != nil {
		return nil, err
	}
	return database.ParseQuery(ctx, j.session, source, j.attempt.Log, "expected one query, such as a SELECT; other statements go in a `sql` task")
}

func (j *job) write(ctx context.Context, out io.Writer) error {
	return j.read(ctx, func(source rows.Reader) error { return j.writer.Write(metered{out, j}, &counted{source, &j.file.Rows}) })
}

func (j *job) read(ctx context.Context, consume func(rows.Reader) error) error {
	if j.session != nil {
		return j.session.Read(ctx, j.query, consume)
	}
	source, err := frame.Open(ctx, j.attempt.Artifacts, j.spec.Source.Frame.Key)
	if err != nil {
		return err
	}
	defer source.Close()
	return consume(source)
}

// metered counts the bytes of a job's file, and reports its progress.
type metered struct {
	out io.Writer
	job *job
}

func (m metered) Write(p []byte) (int, error) {
	n, err := m.out.Write(p)
	m.job.file.Size += int64(n)
	m.job.attempt.Progress(m.job.file.Rows, m.job.file.Size, 0)
	return n, err
}

// counted is rows that add to a count as they pass.
type counted struct {
	rows.Reader
	count *int64
}

func (c *counted) Next() bool {
	more := c.Reader.Next()
	if more {
		*c.count++
	}
	return more
}
