// Package formattest is the contract suite that every [format.Format] passes.
package formattest

import (
	"archive/zip"
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Run checks a format with its options left out. It reads only what the format itself wrote,
// so each format also needs tests of its own, on files that other programs saved.
func Run(t *testing.T, f *format.Format) {
	for name, check := range map[string]func(suite){
		"its spec is whole":                      spec,
		"values of every type come back":         everyType,
		"any text comes back":                    anyText,
		"a file may have no rows":                noRows,
		"packing changes nothing":                packings,
		"several files make one table":           severalFiles,
		"a control file in a zip is not data":    controlFile,
		"nulls and rename apply":                 commonOptions,
		"a late value is not lost":               lateValue,
		"a refused row names its file and place": refusedRow,
		"a rejected row is left out":             rejectedRow,
		"a damaged file does no harm":            damagedFile,
		"a failure ends the writing":             failedWrite,
	} {
		t.Run(name, func(t *testing.T) { check(suite{t, f}) })
	}
}

type suite struct {
	*testing.T
	format *format.Format
}

func (s suite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// null stands for NULL in the rows of a check.
const null = "∅"

// table makes rows of a header such as "id integer|name text", and of lines with | between their values.
func table(header string, lines ...string) rows.Reader {
	var columns []rows.Column
	for column := range strings.SplitSeq(header, "|") {
		name, typeName, _ := strings.Cut(column, " ")
		columnType, _ := rows.ParseType(typeName)
		columns = append(columns, rows.Column{Name: name, Type: columnType, Verified: true})
	}
	values := make([][][]byte, len(lines))
	for i, line := range lines {
		for value := range strings.SplitSeq(line, "|") {
			if value == null {
				values[i] = append(values[i], nil)
			} else {
				values[i] = append(values[i], []byte(value))
			}
		}
	}
	return rows.FromSlice(columns, values)
}

// lines is the reverse of table, without the header.
func lines(source rows.Reader) ([]string, error) {
	var all []string
	for source.Next() {
		var texts []string
		for _, value := range source.Values() {
			if value == nil {
				texts = append(texts, null)
			} else {
				texts = append(texts, string(value))
			}
		}
		all = append(all, strings.Join(texts, "|"))
	}
	return all, source.Err()
}

// name gives a file's name the format's extension.
func (s suite) name(stem string) string { return stem + s.format.Extensions[0] }

func (s suite) write(out io.Writer, name string, source rows.Reader) error {
	writer, err := s.format.WriterFor(reflect.New(s.format.Export).Interface().(tasks.ExportSpec), name)
	s.check(err)
	return writer.Write(out, source)
}

// A stored file is one in memory.
type stored struct {
	name    string
	content []byte
}

func (s suite) file(name string, source rows.Reader) stored {
	s.Helper()
	var content bytes.Buffer
	s.check(s.write(&content, name, source))
	return stored{name, content.Bytes()}
}

func (s suite) zip(members ...stored) stored {
	var content bytes.Buffer
	writer := zip.NewWriter(&content)
	for _, member := range members {
		out, err := writer.Create(member.name)
		s.check(err)
		_, err = out.Write(member.content)
		s.check(err)
	}
	s.check(writer.Close())
	return stored{"all.zip", content.Bytes()}
}

func (s suite) read(options format.Options, files []stored, use func(*format.Union) error) error {
	reader, err := s.format.NewReader(reflect.New(s.format.Load).Interface().(tasks.LoadSpec))
	s.check(err)
	var unpacked []archive.File
	for _, file := range files {
		content := io.NewSectionReader(bytes.NewReader(file.content), 0, int64(len(file.content)))
		members, err := archive.Unpack(file.name, content, archive.Selection{Extensions: s.format.Extensions})
		if err != nil {
			return err
		}
		unpacked = append(unpacked, members...)
	}
	return s.format.Read(reader, unpacked, options, use)
}

// readAll returns the header, as table takes it, and the lines.
func (s suite) readAll(options format.Options, files ...stored) (header string, all []string, err error) {
	err = s.read(options, files, func(union *format.Union) (err error) {
		var columns []string
		for _, c := range union.Columns() {
			columns = append(columns, c.Name+" "+c.Type.String())
		}
		header = strings.Join(columns, "|")
		all, err = lines(union)
		return err
	})
	return header, all, err
}

// want compares a table, given as its header and its lines with a newline after each but the last.
func (s suite) want(want string, options format.Options, files ...stored) {
	s.Helper()
	header, all, err := s.readAll(options, files...)
	if got := header + "\n" + strings.Join(all, "\n"); err != nil || got != want {
		s.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}
