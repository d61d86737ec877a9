package csvfile

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
)

func TestCountSettlesNothing(t *testing.T) {
	for content, want := range map[string]int64{
		"": 0, "\ufeff\r\n": 0, "a,b": 0, "a,b\r\n,\r\n\r\n": 0, "Sales\n\na;b\n": 0, "sep=;\na;b\n": 0, "Sales\nToday\n\na;b;c\n": 0, "\"a\nb\",c\n": 0,
		"a,b\n1,2": 1, "a,b\nx,y,z\n": 1, "1,2\n": 1, "a\n\"x\ny\"\n": 1, "name\nZo\xeb\n": 1, "a,b;c\n03/04/2026,1;2\n": 1,
	} {
		if got, err := count(opener(content)); err != nil || got.Rows != want {
			t.Errorf("%q: got %d rows, %v; want %d", content, got.Rows, err, want)
		}
	}
}

// What a fetch calls empty must have no row for a load either.
func FuzzCountMissesNoRow(f *testing.F) {
	f.Add("Title\n\na;b\n1;2\n")
	f.Add("\x1f\x8b\x08")
	f.Add("PK\x05\x06")
	f.Fuzz(func(t *testing.T, content string) {
		files, err := archive.Unpack("f", io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), archive.Selection{})
		if err != nil {
			return
		}
		if counted, err := count(files[0].Open); err != nil || counted.Rows > 0 {
			return
		}
		_ = read(files[0].Open, testOptions{}, guessRows, func(reader *format.Union) error {
			for reader.Next() {
				if len(bytes.TrimSpace(bytes.Join(reader.Values(), nil))) > 0 {
					t.Errorf("%q counts as empty, but has the row %q", content, reader.Values())
				}
			}
			return reader.Err()
		})
	})
}
