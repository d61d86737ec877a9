package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/testing/pythontest"
)

// want has each column's type, and its first and third values. The second is NULL.
var want = map[string][3]string{
	"flag": {"boolean", "true", "false"}, "small": {"integer", "-128", "127"}, "huge": {"decimal", "18446744073709551615", "0"},
	"long": {"integer", "-9223372036854775808", "9007199254740993"}, "single": {"float", "0.1", "NaN"},
	"amount": {"decimal", "-0.05", "12345678901234567890.10"}, "text": {"text", "é", ""}, "bytes": {"bytes", `\x00ff`, `\x`},
	"day": {"date", "0001-01-01", "2026-03-04"}, "clock": {"time", "00:00:00", "23:59:59.000005"},
	"at":    {"timestamp", "1969-12-31 23:59:59.999999", "2026-03-04 10:20:30"},
	"zoned": {"timestamptz", "1970-01-01 00:00:00+00:00", "1970-01-01 00:00:01.5+00:00"},
	"lists": {"json", "[[1,null],[],null]", "[]"}, "map": {"json", `{"1":{"a":["2026-03-04"]}}`, "{}"}, "nothing": {"text", "∅", "∅"},
}

func python(t testing.TB, args ...string) string {
	output, err := exec.Command(pythontest.Interpreter(t), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func writtenByPyArrow(t testing.TB) map[string][]byte {
	dir := t.TempDir()
	python(t, "testdata/write.py", dir)
	files := map[string][]byte{}
	paths, _ := filepath.Glob(dir + "/*")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = content
	}
	return files
}

func open(content []byte) (*Reader, error) {
	return Open(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func wantTheTable(t *testing.T, name string, content []byte) {
	source, err := open(content)
	if err != nil {
		t.Fatal(name, err)
	}
	for source.Next() {
		for i, c := range source.Columns() {
			got := string(source.Values()[i])
			if source.Values()[i] == nil {
				got = "∅"
			}
			expected := []string{want[c.Name][2], want[c.Name][1], "∅"}[source.Count%3]
			if got != expected || c.Type.String() != want[c.Name][0] {
				t.Fatalf("%s: row %d has the %s %q in %s", name, source.Count, c.Type, got, c.Name)
			}
		}
	}
	if source.Err() != nil || source.Count != 60 {
		t.Errorf("%s: %d rows, %v", name, source.Count, source.Err())
	}
}

func TestEveryWayOfWritingGivesTheSameTable(t *testing.T) {
	files := writtenByPyArrow(t)
	if len(files) < 7 {
		t.Fatalf("there are %d files", len(files))
	}
	for name, content := range files {
		wantTheTable(t, name, content)
	}
}

func TestPyArrowReadsAnExport(t *testing.T) {
	original := writtenByPyArrow(t)["plain.parquet"]
	for compression, codec := range codecs {
		source, _ := open(original)
		var exported bytes.Buffer
		if err := (writer{codec}).Write(&exported, source); err != nil {
			t.Fatal(err)
		}
		wantTheTable(t, compression, exported.Bytes())
		if compression != "" {
			continue
		}
		path := t.TempDir() + "/out.parquet"
		if err := os.WriteFile(path, exported.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		got := python(t, "-c", "import sys, pyarrow.parquet as pq; print(*(v[0] for v in pq.ParquetFile(sys.argv[1]).read().columns), sep='|')", path)
		const first = `True|-128|18446744073709551615|-9223372036854775808|0.1|-0.05|é|b'\x00\xff'|0001-01-01|00:00:00|` +
			`1969-12-31 23:59:59.999999|1970-01-01 00:00:00+00:00|[[1,null],[],null]|{"1":{"a":["2026-03-04"]}}|None`
		if strings.TrimSpace(got) != first {
			t.Errorf("pyarrow reads %s", got)
		}
	}
}

func TestLZ4IsReadWithHadoopsFramesAndWithout(t *testing.T) {
	text := bytes.Repeat([]byte("abc"), 100)
	block := make([]byte, lz4.CompressBlockBound(len(text)))
	size, err := lz4.CompressBlock(text, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	frame := slices.Concat(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(text))), uint32(size)), block[:size])
	for count, packed := range [][]byte{1: block[:size], 2: slices.Concat(frame, frame)}[1:] {
		got := make([]byte, (count+1)*len(text))
		if err := unpackInto(got, packed, format.Lz4); err != nil || !bytes.Equal(got, bytes.Repeat(text, count+1)) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestHalfFloats(t *testing.T) {
	for half, want := range map[uint16]string{0x3c00: "1", 0xc000: "-2", 0x48eb: "9.8359375", 1: "0.00000005960464477539063", 0xfc00: "-Infinity", 0x7e00: "NaN"} {
		if got, _ := appendHalfFloat(nil, binary.LittleEndian.AppendUint16(nil, half)); string(got) != want {
			t.Errorf("%#x is %s, not %s", half, got, want)
		}
	}
}

func FuzzADamagedFileIsRefusedAsOne(f *testing.F) {
	for _, content := range writtenByPyArrow(f) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		source, err := open(content)
		if err == nil {
			for source.Count < 1000 && source.Next() {
				continue
			}
			err = source.Err()
		}
		if err != nil && !errors.As(err, new(*rows.Error)) {
			t.Errorf("%v would be retried", err)
		}
	})
}

func TestAFooterThatClaimsTwoBillionColumnsTakesNoMemory(t *testing.T) {
	footer := []byte{0x15, 0x02, 0x19, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07, 0x00}
	content := slices.Concat([]byte(magic), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
	if _, err := open(content); !errors.As(err, new(*rows.Error)) {
		t.Errorf("got %v", err)
	}
}
