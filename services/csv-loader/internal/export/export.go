// Package export runs `csv.export` tasks.
package export

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/handlers/frame"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Handler returns the handler of `csv.export`.
func Handler(dialects sqldb.Dialects) worker.Handler {
	return worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *csvspec.Export) (template.Value, error) {
		if err := check(spec); err != nil {
			return nil, fault.Permanent(err)
		}
		j := &job{attempt: attempt, spec: spec}
		if spec.Source.Frame.Key == "" {
			var err error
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
		if err := j.replace(ctx, string(spec.Path)); err != nil {
			return nil, err
		}
		attempt.Log.Printf("Wrote %s to %s.", sqldb.CountRows(j.file.Rows), spec.Path)
		return j.file.Value(), nil
	})
}

func check(spec *csvspec.Export) error {
	switch {
	case len(spec.Source.Columns) > 0:
		return errors.New("source: expected a table or a frame, not rows; `sql.load` makes a table of them")
	case (!spec.Source.IsTable() && spec.Source.Frame.Key == "") == (spec.SQL == ""):
		return errors.New("give either `source` or `sql`")
	case spec.SQL != "" && spec.Connection == "":
		return errors.New("`sql` needs a `connection`")
	case slices.Contains([]string{".zip", ".xlsx", ".parquet"}, strings.ToLower(path.Ext(string(spec.Path)))):
		return fmt.Errorf("path: the file would be CSV, not %s; end its name in .csv, .tsv or .csv.gz", path.Ext(string(spec.Path)))
	}
	return csvfile.Options{Delimiter: spec.Delimiter, Decimal: spec.Decimal}.Check()
}

// A job is one attempt at an export.
type job struct {
	attempt *worker.Attempt
	spec    *csvspec.Export
	// A frame needs no session or query.
	session sqldb.Session
	query   *sqltext.Statement
	file    tasks.File
}

func (j *job) parse(ctx context.Context) (*sqltext.Statement, error) {
	require := func(name string) error { return database.RequireInput(ctx, j.session, j.attempt, name) }
	if j.spec.SQL == "" {
		if err := require(j.spec.Source.Table.Name); err != nil {
			return nil, err
		}
		query, err := j.session.Syntax().WholeTable(j.spec.Source.Table.Name)
		return query, fault.Permanent(err)
	}
	scope := sqltext.Scope{Template: j.attempt.Template, Params: j.spec.Params, Connection: j.spec.Connection, Require: require}
	source, err := scope.Render("sql", j.spec.SQL)
	if err != nil {
		return nil, err
	}
	return database.ParseQuery(ctx, j.session, source, j.attempt.Log, "expected one query, such as a SELECT; other statements go in a `sql` task")
}

func (j *job) replace(ctx context.Context, path string) error {
	resolver := files.NewResolver(j.attempt)
	defer resolver.Close()
	target, err := resolver.File(ctx, location.Address{Path: path})
	if err != nil {
		return fmt.Errorf("path: %w", err)
	}
	j.file.Name = target.Name()
	j.file.URI = target.URI()
	return target.Replace(ctx, func(out io.Writer) error { return j.write(ctx, out) })
}

// write gives the file the form that its name promises.
func (j *job) write(ctx context.Context, out io.Writer) error {
	name, packed := strings.CutSuffix(strings.ToLower(j.file.Name), ".gz")
	delimiter := j.spec.Delimiter
	if path.Ext(name) == ".tsv" {
		delimiter = cmp.Or(delimiter, "tab")
	}
	if !packed {
		return j.writeRows(ctx, metered{out, j}, delimiter)
	}
	packer := gzip.NewWriter(metered{out, j})
	if err := j.writeRows(ctx, packer, delimiter); err != nil {
		return err
	}
	return packer.Close()
}

func (j *job) writeRows(ctx context.Context, out io.Writer, delimiter string) error {
	writer, err := csvfile.NewWriter(out, delimiter, j.spec.Decimal)
	if err != nil {
		return err
	}
	writer.KeepFormulas = !j.spec.Escapes()
	err = j.read(ctx, func(source rows.Reader) error {
		err := writer.Header(source.Columns())
		for ; err == nil && source.Next(); j.file.Rows++ {
			err = writer.Row(source.Values())
		}
		return cmp.Or(err, source.Err())
	})
	if err != nil {
		return err
	}
	return writer.Flush()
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
