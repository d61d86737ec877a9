package check

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// keptRows is how many rows that fail a check are kept, since the rollback takes them away.
const keptRows = 10_000

// show puts the first rows of a finding in the log and more of them in a file, and says where they are.
func (s *Suite) show(ctx context.Context, found *finding) (where string, _ error) {
	folder, err := s.attempt.Artifacts.NewFolder(ctx, s.attempt.Run)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "failed-rows.jsonl")
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	sink := &evidence{lines: bufio.NewWriter(file)}
	sink.Redact = s.attempt.Log.Redact
	_, err = s.session.Run(ctx, found.rows, sink)
	if err := errors.Join(err, sink.lines.Flush(), file.Close()); err != nil {
		return "", err
	}
	if err := s.attempt.Artifacts.Keep(ctx, folder); err != nil {
		return "", err
	}
	where = "see " + path
	kept := "They are"
	if found.count > keptRows {
		kept = fmt.Sprintf("The first %d are", keptRows)
	}
	if !s.attempt.Log.OmitsRowValues() {
		s.attempt.Log.Printf("%s", sink.Format(found.count))
		where = "see the task's log, or " + path
	}
	s.attempt.Log.Printf("%s in %s", kept, path)
	return where, nil
}

// evidence is a [sqldb.RowSink] that writes JSON Lines, besides the preview for the log.
type evidence struct {
	sqldb.Preview
	lines *bufio.Writer
	keys  [][]byte // each column's name, as JSON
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
	line := append(e.lines.AvailableBuffer(), '{')
	for i, key := range e.keys {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, key...)
		line = append(line, ':')
		line = row.AppendJSON(line, i)
	}
	_, _ = e.lines.Write(append(line, "}\n"...)) // Flush gives the error
}
