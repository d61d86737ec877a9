package stdsql

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// Digits is the size of a column's numbers.
type Digits struct {
	// Whole and Fraction are the most digits before and after the point.
	Whole, Fraction int
	// BeyondFloat says that a 64-bit float would change one of them.
	BeyondFloat bool
	// BeyondInt64 says that one of them fails [FitsInt64].
	BeyondInt64 bool
}

func (d *Digits) add(number []byte) {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(number, []byte("-")), []byte("."))
	d.Whole = max(d.Whole, len(whole))
	d.Fraction = max(d.Fraction, len(fraction))
	d.BeyondInt64 = d.BeyondInt64 || !FitsInt64(number)
	d.BeyondFloat = d.BeyondFloat || !sqldb.SurvivesFloat(number, 64)
}

// FitsInt64 reports whether a number's digits, less its point and the zeros at their ends, make a 64-bit integer.
func FitsInt64(number []byte) bool {
	if len(number) <= 18 {
		return true
	}
	_, err := strconv.ParseInt("0"+strings.Replace(string(bytes.Trim(number, "-0.")), ".", "", 1), 10, 64)
	return err == nil
}

var typeSpelling = regexp.MustCompile(`^([a-z][a-z0-9 ]*?) *(?:\( *(\d+|max) *(?:, *(\d+) *)?\)( unsigned)?)?$`)

// SplitType returns the first word of a type such as decimal(8,2), and the numbers that follow it.
func SplitType(typeName string) (base string, sizes []int) {
	base, rest, _ := strings.Cut(typeName, "(")
	rest, _, _ = strings.Cut(rest, ")")
	for field := range strings.SplitSeq(rest, ",") {
		if size, err := strconv.Atoi(strings.TrimSpace(field)); err == nil {
			sizes = append(sizes, size)
		}
	}
	base, _, _ = strings.Cut(strings.TrimPrefix(base, "unsigned "), " ")
	return base, sizes
}

// DeclareColumn takes one of csvfile's types, or what is spelled like a type of the server's.
func (s *session) DeclareColumn(_ context.Context, name, typeName string) (sqldb.Column, error) {
	if s.engine.Declare != nil {
		column, err := s.engine.Declare(typeName)
		column.Name = name
		if err != nil {
			return column, fault.Permanent(fmt.Errorf("columns: %q: %w", name, err))
		}
		return column, nil
	}
	typeName = strings.ToLower(strings.TrimSpace(typeName))
	if t, ok := csvfile.ParseType(typeName); ok {
		return sqldb.Column{Name: name, Holds: t}, nil
	}
	if !typeSpelling.MatchString(typeName) {
		return sqldb.Column{}, sqldb.UnknownType(name, typeName)
	}
	if rest, ok := strings.CutPrefix(typeName, "numeric("); ok {
		typeName = "decimal(" + rest // as the catalogs spell it
	}
	typeName = strings.ReplaceAll(typeName, ", ", ",")
	return sqldb.Column{Name: name, Type: typeName, Holds: s.engine.Limits(typeName).Holds}, nil
}

func (e *Engine) limitsOf(typeName string) Limits { return e.Limits(strings.ToLower(typeName)) }

// picked reports whether Sluice may have chosen a type itself.
func (e *Engine) picked(typeName string) bool {
	return slices.Contains(e.FileTypes, typeName) || e.PickedDecimal(typeName) || e.pickedText(typeName)
}

func (e *Engine) pickedText(typeName string) bool {
	return e.PickedText != nil && e.PickedText(typeName)
}

// keeps reports whether a type stores a value as it is, or else refuses it aloud.
func (l Limits) keeps(value []byte) bool {
	switch {
	case l.Binary && l.Keeps == nil, l.Scaled && sqldb.FractionDigits(value) > l.Scale, l.Keeps != nil && !l.Keeps(value):
		return false
	case l.Length > 0:
		return len(value) <= l.Length || utf8.RuneCount(value) <= l.Length
	case l.FloatBits > 0 && !sqldb.SurvivesFloat(value, l.FloatBits):
		_, err := strconv.ParseInt(string(value), 10, 64)
		return l.Whole && err == nil
	}
	return true
}
