package check

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// keptRows is how many of the rows that fail each check are kept, since the rollback takes them away.
const keptRows = 10_000

// show puts the first rows of a finding in the log, and adds more of them to the attempt's file of such rows.
func (s *Suite) show(ctx context.Context, label string, found *finding) error {
	if s.rowsFile == "" {
		folder, err := s.attempt.Artifacts.NewFolder(ctx, s.attempt.Run)
		if err != nil {
			return err
		}
		s.rowsFile = filepath.Join(folder, "failed-rows.jsonl")
	}
	file, err := os.OpenFile(s.rowsFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o660)
	if err != nil {
		return err
	}
	sink := &evidence{lines: bufio.NewWriter(file), check: sqldb.AppendJSONString(nil, []byte(label))}
	sink.Redact = s.attempt.Log.Redact
	_, err = s.session.Run(ctx, found.rows, sink)
	if err := errors.Join(err, sink.lines.Flush(), file.Close()); err != nil {
		return err
	}
	if !s.attempt.Log.OmitsRowValues() {
		s.attempt.Log.Printf("%s", sink.Format(found.count))
	}
	return nil
}

// keepRows makes that file last, and says where the rows are. It returns "" if there are none.
func (s *Suite) keepRows(ctx context.Context) (where string, _ error) {
	if s.rowsFile == "" {
		return "", nil
	}
	where = "the rows are in the task's log, and in " + s.rowsFile
	if s.attempt.Log.OmitsRowValues() {
		where = "the rows are in " + s.rowsFile
	}
	return where, s.attempt.Artifacts.Keep(ctx, filepath.Dir(s.rowsFile))
}

// evidence is a [sqldb.RowSink] that writes JSON Lines, besides the preview for the log.
type evidence struct {
	sqldb.Preview
	lines *bufio.Writer
	// check is the label of the check, and keys has the name of each column, as JSON.
	check []byte
	keys  [][]byte
	count int
}

func (e *evidence) Columns(names []string) {
	names = slices.Clone(names)
	rows.NameApart(names)
	e.Preview.Columns(names)
	for _, name := range names {
		e.keys = append(e.keys, sqldb.AppendJSONString(nil, []byte(name)))
	}
}

func (e *evidence) Row(row sqldb.Row) {
	e.Preview.Row(row)
	e.count++
	if e.count > keptRows {
		return
	}
	line := append(e.lines.AvailableBuffer(), `{"_check":`...)
	line = append(line, e.check...)
	for i, key := range e.keys {
		line = append(line, ',')
		line = append(line, key...)
		line = append(line, ':')
		line = row.AppendJSON(line, i)
	}
	_, _ = e.lines.Write(append(line, "}\n"...)) // Flush gives the error
}
