package format

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Charset reads a task's `encoding`, which may be empty.
func Charset(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	charset, err := htmlindex.Get(name)
	if err != nil {
		return nil, rows.Errorf("encoding %q is unknown; use a name such as utf-8, windows-1252, latin1 or shift_jis", name)
	}
	if charset == unicode.UTF8 {
		return encoding.Nop, nil // its decoder would replace bad bytes, which must be reported
	}
	return charset, nil
}
