package apiload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/watermark"
)

// hashColumn identifies the rows of an append that has a watermark, so that none which is read again is added again.
const hashColumn = "_record_hash"

// maxFields is more than a table may have columns.
const maxFields = 5000

// A batch is the records as they are to be loaded, one to a line. One that is left out has an empty line.
type batch struct {
	lines *spool
	// address is where they came from, and fields lists those that they have.
	address string
	fields  []string
}

// A survey reads each record of a merge for its fields, its identity and its watermark.
type survey struct {
	*job
	decoder *jsontext.Decoder
	input   bytes.Buffer
	// roles has an entry for each field that has been seen.
	roles     map[string]fieldRole
	markPath  []string
	foundMark bool
	// item keeps equal records of different for_each items apart.
	item     []byte
	keys     [][]byte
	identity []byte
}

// A fieldRole has the field's index among the keys, or -1.
type fieldRole struct {
	key         int
	isWatermark bool
}

// prepareBatch drops the repeats of a merge, or gives an append its hashes.
func (j *job) prepareBatch(ctx context.Context, records *spool, address string) (*batch, error) {
	prepared := &batch{lines: records, address: address}
	if j.merge() == nil || records.count == 0 {
		return prepared, nil
	}
	s := &survey{job: j, decoder: jsontext.NewDecoder(&bytes.Buffer{}), roles: map[string]fieldRole{}, keys: make([][]byte, len(j.spec.Keys))}
	s.markPath = strings.Split(j.spec.Watermark, ".")
	s.item, _ = template.ToJSON(j.attempt.Template.Names["item"]) // it came as JSON
	repeats, err := s.findRepeats(ctx, records)
	if err != nil {
		return nil, err
	}
	for field := range s.roles {
		prepared.fields = append(prepared.fields, field)
	}
	slices.Sort(prepared.fields)
	if j.spec.Watermark != "" && !s.foundMark && j.marks.highest() == "" {
		return nil, fault.Permanent(fmt.Errorf("no record has the watermark %q%s", j.spec.Watermark, tasks.SuggestOrList(j.spec.Watermark, prepared.fields)))
	}
	if _, err := j.marks.startOfOverlap(); err != nil {
		return nil, err // now, and not in the next run
	}
	absent := s.absentFields(prepared.fields)
	if len(j.spec.Keys) > 0 && len(repeats) > 0 {
		j.attempt.Log.Printf("Dropped %s whose key came again; the newest of each is kept.", texttable.Count(int64(len(repeats)), "record"))
	} else if len(j.spec.Keys) > 0 && absent == nil {
		return prepared, nil
	}
	prepared.lines, err = s.rewrite(records, repeats, absent)
	return prepared, err
}

func (s *survey) findRepeats(ctx context.Context, records *spool) (map[int64]int32, error) {
	file, err := temporaryFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	finder := &repeatFinder{file: file}
	err = records.each(0, func(index int64, record []byte) error {
		mark, err := s.readFields(record)
		if err != nil {
			return err
		}
		version, err := s.seeMark(mark)
		if err != nil {
			return fault.Permanent(fmt.Errorf("record %d: the watermark %q: %w", index+1, s.spec.Watermark, err))
		}
		if !s.identify(record) {
			return ctx.Err() // the merge refuses a record that lacks a key
		}
		if err := finder.add(s.identity, version, index); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return finder.repeats()
}

// readFields sets the record's keys, and returns the text of its watermark, which may be empty.
func (s *survey) readFields(record []byte) (mark string, _ error) {
	for i := range s.keys {
		s.keys[i] = s.keys[i][:0]
	}
	s.input.Reset()
	s.input.Write(record)
	s.decoder.Reset(&s.input, jsontext.AllowDuplicateNames(true)) // it has been checked
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != '}' {
		var name jsontext.Token
		name, err = s.decoder.ReadToken()
		if err != nil {
			break
		}
		field := name.String()
		role := s.roleOf(field)
		var value jsontext.Value
		value, err = s.decoder.ReadValue()
		if role.key >= 0 {
			s.keys[role.key] = appendText(s.keys[role.key], value)
		}
		if role.isWatermark {
			mark = s.markIn(field, value)
		}
	}
	return mark, err
}

// appendText adds a string without its quotes, nothing for null, and any other value as it is written.
func appendText(text []byte, value jsontext.Value) []byte {
	switch value.Kind() {
	case 'n':
		return text
	case '"':
		text, _ = jsontext.AppendUnquote(text, value) // it has been checked
		return text
	default:
		return append(text, value...)
	}
}

// roleOf knows a field by its own name or its column's, in any letter case.
func (s *survey) roleOf(field string) fieldRole {
	role, isKnown := s.roles[field]
	if isKnown {
		return role
	}
	column := strings.TrimSpace(field)
	for old, renamed := range s.spec.Rename {
		if strings.EqualFold(old, field) {
			column = renamed
		}
	}
	role.key = slices.IndexFunc(s.spec.Keys, func(key string) bool { return strings.EqualFold(key, column) })
	role.isWatermark = s.spec.Watermark != "" && slices.ContainsFunc([]string{s.spec.Watermark, s.markPath[0]}, func(name string) bool {
		return strings.EqualFold(name, field) || strings.EqualFold(name, column)
	})
	if len(s.roles) < maxFields {
		s.roles[field] = role
	}
	return role
}

// markIn follows a watermark such as meta.updated into its field's value.
func (s *survey) markIn(field string, value jsontext.Value) string {
	if len(s.markPath) == 1 || strings.EqualFold(field, s.spec.Watermark) {
		s.foundMark = true
		return string(appendText(nil, value))
	}
	nested, _ := template.FromJSON(value.Clone()) // it has been checked
	for _, key := range s.markPath[1:] {
		nested = entryOf(nested, key)
	}
	if nested == nil {
		return ""
	}
	s.foundMark = true
	text, _ := template.Str(nested) // data always has a text
	return text
}

// seeMark returns a number that orders the versions of a record. With `rejects`, a bad watermark is left to its column's type.
func (s *survey) seeMark(text string) (version int64, _ error) {
	if text == "" || slices.Contains(s.spec.Nulls, text) {
		return 0, nil
	}
	mark, err := watermark.Parse(text)
	switch {
	case err != nil && s.spec.Rejects != nil:
		return 0, nil
	case err != nil:
		return 0, err
	}
	s.marks.see(mark)
	if at, isTime := mark.Time(); isTime {
		return at.UnixMicro(), nil
	}
	version, _ = strconv.ParseInt(text, 10, 64) // fractions count as equal
	return version, nil
}

// identify sets the identity to the record's keys or, without any, to its whole content in any order.
func (s *survey) identify(record []byte) (hasIdentity bool) {
	s.identity = s.identity[:0]
	if len(s.keys) == 0 {
		s.identity, _ = jsontext.AppendFormat(append(s.identity, s.item...), record, jsontext.ReorderRawObjects(true)) // it has been checked
		return true
	}
	for _, key := range s.keys {
		if len(key) == 0 {
			return false
		}
		s.identity = strconv.AppendInt(s.identity, int64(len(key)), 10)
		s.identity = append(append(s.identity, ':'), key...)
	}
	return true
}

// absentFields returns members that are null, for the fields which only earlier runs have seen. Many APIs leave
// out a field that is empty, and a merge would otherwise keep its old value.
func (s *survey) absentFields(present []string) (members []byte) {
	for _, field := range s.found.fields {
		if !slices.ContainsFunc(present, func(other string) bool { return strings.EqualFold(field, other) }) {
			present = append(slices.Clip(present), field)
			members, _ = jsontext.AppendQuote(append(members, ','), field) // it came as JSON
			members = append(members, ":null"...)
		}
	}
	return members
}

// rewrite gives the absent fields to the first record that it keeps. Equal records of an append are all kept, and numbered.
func (s *survey) rewrite(records *spool, repeats map[int64]int32, absent []byte) (*spool, error) {
	lines, err := newSpool()
	if err != nil {
		return nil, err
	}
	var added []byte
	err = records.each(0, func(index int64, record []byte) error {
		if len(s.keys) > 0 && repeats[index] > 0 {
			return lines.add(nil)
		}
		added = append(added[:0], absent...)
		absent = nil
		if len(s.keys) == 0 {
			s.identify(record)
			sum := sha256.Sum256(s.identity)
			added = fmt.Appendf(added, `,%q:"%x-%d"`, hashColumn, sum[:hashSize], repeats[index]+1)
		}
		members := bytes.TrimPrefix(slices.Concat(record[1:len(record)-1], added), []byte(","))
		return lines.add(slices.Concat([]byte("{"), members, []byte("}")))
	})
	if err != nil {
		lines.close()
	}
	return lines, err
}
