// Package jsonfile reads and writes rows as JSON: an array of objects, or one object to a line.
package jsonfile

import (
	"strings"

	"golang.org/x/text/encoding"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/format/jsonfile/jsonspec"
)

// Format is the code of JSON.
var Format = &format.Format{FileFormat: jsonspec.Format, NewReader: newReader, NewWriter: newWriter}

// A reader has a load's own options. It implements [format.Reader].
type reader struct {
	// records is as the author wrote it, and path its keys.
	records string
	path    []string
	style   infer.Style
	charset encoding.Encoding
}

func newReader(whole tasks.LoadSpec) (_ format.Reader, err error) {
	spec := whole.(*jsonspec.Load)
	r := &reader{records: spec.Records}
	if keys := strings.TrimPrefix(strings.TrimPrefix(spec.Records, "$"), "."); keys != "" {
		r.path = strings.Split(keys, ".")
	}
	r.charset, err = format.Charset(spec.Encoding)
	if err != nil {
		return nil, err
	}
	r.style, err = infer.ParseStyle(spec.Decimal, spec.DateFormat)
	return r, err
}

// promisesLines reports whether a file's name says that it has one object to a line.
func promisesLines(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".gz")
	return strings.HasSuffix(name, ".jsonl") || strings.HasSuffix(name, ".ndjson")
}
