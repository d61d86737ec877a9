// Package sqltext turns an author's SQL and its values into statements whose structure no
// value can change, for the databases that a [Syntax] describes. It does no I/O.
package sqltext

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/sqldb"
)

// A Syntax is how one database's SQL is spelled.
type Syntax struct {
	// NameQuotes has each character that opens a quoted name. Sluice uses the first.
	NameQuotes string
	// StringQuotes has each character that opens a string.
	StringQuotes string
	// StringPrefix goes before a string to make it Unicode.
	StringPrefix string
	// Backslashes says that a backslash in a string escapes the next character.
	Backslashes bool
	// LineContinuation says that a backslash and a line break in a string vanish.
	LineContinuation bool
	// MySQLComments says that # opens a comment, -- does only before a space, and /*! holds code.
	MySQLComments  bool
	NestedComments bool
	// Batches says that a line of GO ends a batch, whose variables and blocks must be sent together.
	Batches bool
	// Braces says that a routine may have a body in braces, in another language, and variables spelled :name.
	Braces bool
	// OneRowValues says that VALUES takes one row, so an INSERT of several has Parts.
	OneRowValues bool
	// BareVarchar, if set, follows a column's VARCHAR that has no length, which would hold one character.
	BareVarchar string
	// TimeEscapes says that a date is written {d '2025-12-01'}, and a timestamp {ts '…'}.
	TimeEscapes bool
	// MaxName is how many characters a name may have.
	MaxName int
	// NoRows is a query that gives nothing, to stand for an empty list.
	NoRows string
	// ZonedTime is the layout of a time that has a zone, which is given in UTC.
	ZonedTime string
}

// A Name is a table's name as the catalog holds it.
type Name struct {
	Schema string // empty: the default
	Table  string
}

func closerOf(opener byte) string {
	if opener == '[' {
		return "]"
	}
	return string(opener)
}

// Quote makes one identifier of any text that [Syntax.CheckName] accepts.
func (s *Syntax) Quote(name string) string {
	closer := closerOf(s.NameQuotes[0])
	return s.NameQuotes[:1] + strings.ReplaceAll(name, closer, closer+closer) + closer
}

// Table returns a table's name, quoted for a statement.
func (s *Syntax) Table(name Name) string {
	if name.Schema == "" {
		return s.Quote(name.Table)
	}
	return s.Quote(name.Schema) + "." + s.Quote(name.Table)
}

// String makes a string constant of any text that [CheckText] accepts.
func (s *Syntax) String(text string) string { return s.StringPrefix + "'" + s.escape(text, "'") + "'" }

// keepBreaks follows a backslash with a continuation, so that it and its line break stay.
var keepBreaks = strings.NewReplacer("\\\r\n", "\\\\\r\n\r\n", "\\\n", "\\\\\n\n")

func (s *Syntax) escape(text, quote string) string {
	if s.Backslashes {
		text = strings.ReplaceAll(text, `\`, `\\`)
	} else if s.LineContinuation {
		text = keepBreaks.Replace(text)
	}
	return strings.ReplaceAll(text, quote, quote+quote)
}

// CheckText refuses text that no statement can carry.
func CheckText(text string) error {
	switch {
	case strings.Contains(text, hole):
		return errors.New("the value holds a NUL character")
	case !utf8.ValidString(text):
		return errors.New("the value is not valid UTF-8")
	}
	return nil
}

// CheckName refuses a name that the database would reject or cut.
func (s *Syntax) CheckName(name string) error {
	if name == "" {
		return errors.New("a name cannot be empty")
	} else if length := utf8.RuneCountInString(name); length > s.MaxName {
		return fmt.Errorf("the name %.200q is %d characters long, and this database allows %d", name, length, s.MaxName)
	}
	return CheckText(name)
}

// ParseName reads "table" or "schema.table". A part may be in double quotes or the database's own.
func (s *Syntax) ParseName(text string) (Name, error) {
	parts, err := s.splitName(text)
	if err != nil {
		return Name{}, err
	}
	schema, table, err := sqldb.SchemaAndTable(text, parts)
	return Name{Schema: schema, Table: table}, err
}

func (s *Syntax) splitName(text string) (parts []string, _ error) {
	for more := true; more; {
		size := 0
		if text != "" && strings.IndexByte(s.NameQuotes+`"`, text[0]) >= 0 {
			size = quotedSize(text, false)
		}
		var part string
		if size > 0 && (size == len(text) || text[size] == '.') {
			part = unquote(text[:size])
			text, more = strings.CutPrefix(text[size:], ".")
		} else {
			part, text, more = strings.Cut(text, ".")
		}
		if err := s.CheckName(part); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func unquote(quoted string) string {
	closer := closerOf(quoted[0])
	return strings.ReplaceAll(quoted[1:len(quoted)-1], closer+closer, closer)
}
