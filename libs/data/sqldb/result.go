package sqldb

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Result is a [RowSink] that makes the output of a `sql` task. Once the rows are
// past the limit of an output, it keeps only their Preview.
type Result struct {
	Preview

	keys     [][]byte // each column's name, as JSON
	objects  []byte   // the rows so far, with commas between them
	tooLarge bool
}

// Columns implements [RowSink]. A repeated name gets a suffix, as in id, id_2.
func (r *Result) Columns(names []string) {
	names = slices.Clone(names)
	rows.NameApart(names)
	r.Preview.Columns(names)
	for _, name := range names {
		r.keys = append(r.keys, AppendJSONString(nil, []byte(name)))
	}
}

// Row implements [RowSink].
func (r *Result) Row(row Row) {
	r.Preview.Row(row)
	if r.tooLarge {
		return
	}
	if len(r.objects) > 0 {
		r.objects = append(r.objects, ',')
	}
	r.objects = append(r.objects, '{')
	for i, key := range r.keys {
		if i > 0 {
			r.objects = append(r.objects, ',')
		}
		r.tooLarge = len(r.objects)+len(row.Text(i)) > record.MaxOutput
		if r.tooLarge {
			r.objects = nil
			return
		}
		r.objects = row.AppendJSON(append(append(r.objects, key...), ':'), i)
	}
	r.objects = append(r.objects, '}')
}

// Output returns the task's output, and whether it had to leave the rows out.
// count is how many rows the statement gave or changed.
func (r *Result) Output(count int64) (_ json.RawMessage, omitted bool) {
	columns := bytes.Join(r.keys, []byte(","))
	output := fmt.Appendf(nil, `{"columns":[%s],"rows":[%s],"row_count":%d}`, columns, r.objects, count)
	if r.tooLarge || len(output) > record.MaxOutput {
		return fmt.Appendf(nil, `{"columns":[%s],"rows_omitted":true,"row_count":%d}`, columns, count), true
	}
	return output, false
}

// OnlyRow returns, as a JSON object, the one row that the Result was given, unless that is past the limit.
func (r *Result) OnlyRow() (_ json.RawMessage, whole bool) { return r.objects, !r.tooLarge }

// AppendJSONString appends text as a JSON string, leaving <, > and & as they are.
func AppendJSONString(dst, text []byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
		return append(append(append(dst, '"'), text...), '"') // most text is this plain
	}
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(text)) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
