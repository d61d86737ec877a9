package formattest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

var errTest = errors.New("the test's own error")

func spec(s suite) {
	f := s.format
	if f.Name == "" || f.Title == "" || f.LoadDoc == "" || f.ExportDoc == "" {
		s.Errorf("the spec lacks a name or a description: %+v", f.FileFormat)
	}
	for _, extension := range f.Extensions {
		if !strings.HasPrefix(extension, ".") || extension != strings.ToLower(extension) {
			s.Errorf("%q must start with a dot, and be in lower case", extension)
		}
	}
	for spec, common := range map[reflect.Type]reflect.Type{f.Load: reflect.TypeFor[tasks.LoadSpec](), f.Export: reflect.TypeFor[tasks.ExportSpec]()} {
		if !reflect.PointerTo(spec).Implements(common) {
			s.Errorf("%s does not embed the fields that all formats have", spec)
		}
		for _, field := range tasks.FieldsOf(spec) {
			if field.Doc == "" {
				s.Errorf("%s has no doc", field.Name)
			}
		}
	}
}

// samples has, for each type, a value that any format must keep, and then some that it may refuse, but not change.
var samples = map[rows.Type][]string{
	rows.Text:        {"plain", "007", "true", "2026-03-04", "", " spaced ", "=1+1", "NULL"},
	rows.Boolean:     {"true", "false"},
	rows.Integer:     {"-1250", "0", "9223372036854775807", "-9223372036854775808"},
	rows.Decimal:     {"-1250.25", "0.10000000000000000001", "123456789012345678901234567890.5"},
	rows.Float:       {"-1250.5", "0.1", "0.000000000000000000000000000001", "NaN", "-Infinity"},
	rows.Bytes:       {`\x00ff`, `\x`},
	rows.Date:        {"2026-03-04", "0001-01-01", "1900-02-28", "9999-12-31"},
	rows.Timestamp:   {"2026-03-04 10:20:30", "1969-12-31 23:59:59.999999"},
	rows.TimestampTZ: {"2026-03-04 10:20:30+00:00", "1969-12-31 23:59:59.999999+00:00"},
	rows.Time:        {"10:20:30", "23:59:59.999999"},
	rows.Interval:    {"3 days 04:05:06", "1 year 2 mons"},
	rows.UUID:        {"0a1b2c3d-0000-4000-8000-00000000000f"},
	rows.JSON:        {`{"a":[1,null]}`},
}

func everyType(s suite) {
	for _, valueType := range rows.Types() {
		for i, value := range samples[valueType] {
			want := []string{"1|" + value, "2|" + null}
			got, err := s.roundTrip(valueType, want)
			refusal, isRefusal := errors.AsType[*rows.Error](err)
			if isRefusal && refusal.Column == "v" && i > 0 {
				s.Logf("the %s %q is refused: %v", valueType, value, err)
			} else if err != nil || !slices.Equal(got, want) {
				s.Errorf("the %s %q came back as %q, %v", valueType, value, got, err)
			}
		}
	}
}

// roundTrip writes lines of an id and a value, and reads them as a load into a column of that type would.
func (s suite) roundTrip(valueType rows.Type, written []string) (read []string, _ error) {
	var content bytes.Buffer
	if err := s.write(&content, s.name("a"), table("id integer|v "+valueType.String(), written...)); err != nil {
		return nil, err
	}
	options := format.Options{Hints: rows.Hints{Declared: map[string]rows.Type{"v": valueType}}}
	targets := []rows.Target{
		{Column: rows.Column{Name: "id", Type: rows.Integer}},
		{Column: rows.Column{Name: "v", Type: valueType}, Limits: rows.Limits{Special: true}, Declared: true},
	}
	err := s.read(options, []stored{{"a", content.Bytes()}}, func(union *format.Union) (err error) {
		read, err = lines(rows.Convert(union, targets))
		return err
	})
	return read, err
}

func anyText(s suite) {
	pieces := []string{`"`, "'", `\`, ",", ";", "\t", "\n", "\r\n", " ", "é", "😀", "=", "<a>", "&", "{", "x"}
	random := rand.New(rand.NewPCG(1, 2))
	want := make([]string, 500)
	for i := range want {
		want[i] = "1|x"
		for range random.IntN(6) {
			want[i] += pieces[random.IntN(len(pieces))]
		}
	}
	const header = `id integer|é"; text`
	s.want(header+"\n"+strings.Join(want, "\n"), format.Options{}, s.file(s.name("a"), table(header, want...)))
}

func noRows(s suite) {
	if _, all, err := s.readAll(format.Options{}, s.file(s.name("a"), table("id integer|name text"))); err != nil || len(all) > 0 {
		s.Errorf("got %q, %v", all, err)
	}
}

const people = "id integer|name text\n1|Ann\n2|Bob"

func (s suite) people(name string) stored {
	return s.file(name, table("id integer|name text", "1|Ann", "2|Bob"))
}

func packings(s suite) {
	packed := s.people(s.name("a") + ".GZ")
	if archive.PackingOf(packed.content) != archive.Gzip {
		s.Errorf("%s is not packed", packed.name)
	}
	s.want(people, format.Options{}, packed)
	s.want(people, format.Options{}, s.zip(stored{"README.md", []byte("Hello")}, s.people(s.name("in/a"))))
}

func severalFiles(s suite) {
	s.want("id integer|amount decimal|at timestamp|code text|note text\n1|2|2026-03-04 00:00:00|5|∅\n2|2.5|2026-03-05 10:00:00|x|y", format.Options{},
		s.file(s.name("a"), table("id integer|amount integer|at date|code integer", "1|2|2026-03-04|5")),
		s.file(s.name("b"), table("Code text|note text|at timestamp|amount decimal|ID integer", "x|y|2026-03-05 10:00:00|2.5|2")))
}

func controlFile(s suite) {
	packed := s.zip(s.people(s.name("a")), s.file(s.name("control"), table("name text|rows integer", "a|2")))
	if _, _, err := s.readAll(format.Options{}, packed); !errors.As(err, new(*rows.Error)) || !strings.Contains(err.Error(), "`member`") {
		s.Errorf("got %v", err)
	}
	s.want("id integer|name text|rows integer\n1|Ann|∅\n2|Bob|∅\n∅|a|2", format.Options{MixedMembers: true}, packed)
	s.want(people+"\n3|Cy", format.Options{}, s.zip(s.people(s.name("a")), s.file(s.name("b"), table("Name text|id integer", "Cy|3"))))
}

func commonOptions(s suite) {
	file := s.people(s.name("a"))
	s.want("id integer|who text\n1|Ann\n2|∅", format.Options{Nulls: []string{"Bob"}, Rename: map[string]string{"name": "who"}}, file)
	if _, _, err := s.readAll(format.Options{Rename: map[string]string{"nmae": "who"}}, file); !errors.As(err, new(*rows.Error)) {
		s.Errorf("renaming a column that is not there gives %v", err)
	}
}

func lateValue(s suite) {
	want := append(slices.Repeat([]string{"1|∅"}, 12_000), "2.5|x")
	header, got, err := s.readAll(format.Options{}, s.file(s.name("a"), table("n decimal|note text", want...)))
	for i := range got {
		got[i] = strings.Replace(got[i], "1.0|", "1|", 1) // a format may give a column one scale
	}
	if err != nil || header != "n decimal|note text" || !slices.Equal(got, want) {
		s.Errorf("got %s and %d rows, which end in %q: %v", header, len(got), got[max(len(got)-2, 0):], err)
	}
}

// refusedRow finds a row's place after all have been read, as a load does when the server refuses one.
func refusedRow(s suite) {
	files := []stored{s.people(s.name("a")), s.people(s.name("b")), s.people(s.name("c"))}
	err := s.read(format.Options{}, files, func(union *format.Union) error {
		var positions []rows.Position
		for union.Next() {
			positions = append(positions, union.Position())
		}
		position, err := union.PositionOf(4)
		s.check(err)
		if position != positions[3] || position == positions[2] {
			s.Errorf("row 4 is at %s, but the rows were at %s", position, positions)
		}
		return &rows.Error{Position: position, Cause: "refused"}
	})
	if err == nil || !strings.HasPrefix(err.Error(), s.name("b")+": ") {
		s.Errorf("got %v", err)
	}
}

// rejectedRow has a value that is not of its declared type. A reader may reject its row, or leave that to the load.
func rejectedRow(s suite) {
	file := s.file(s.name("a"), table("id integer|n text", "1|5", "2|many", "4|7"))
	var rejected []*rows.Error
	options := format.Options{Hints: rows.Hints{Declared: map[string]rows.Type{"n": rows.Integer}}}
	options.Reject = func(fault *rows.Error, text string) error {
		if fault.Column != "n" || !strings.Contains(text, "many") {
			s.Errorf("%q is rejected with %v", text, fault)
		}
		rejected = append(rejected, fault)
		return nil
	}
	s.check(s.read(options, []stored{file}, func(union *format.Union) error {
		var positions []rows.Position
		for union.Next() {
			positions = append(positions, union.Position())
		}
		s.check(union.Err())
		if len(positions)+len(rejected) != 3 || len(rejected) > 1 || len(rejected) == 1 && slices.Contains(positions, rejected[0].Position) {
			s.Fatalf("the rows are at %s, and those rejected are %v", positions, rejected)
		}
		last, err := union.PositionOf(len(positions))
		if last != positions[len(positions)-1] {
			s.Errorf("the last row is at %s, but the rows were at %s", last, positions)
		}
		return err
	}))
	options.Reject = func(*rows.Error, string) error { return errTest }
	if _, _, err := s.readAll(options, file); len(rejected) > 0 && !errors.Is(err, errTest) {
		s.Errorf("a rejecter that fails gives %v", err)
	}
}

// damagedFile allows rows, since not every format can tell. It must not crash, or ask for a retry.
func damagedFile(s suite) {
	whole := s.people(s.name("a")).content
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		changed := slices.Clone(whole)
		changed[random.IntN(len(changed))] = byte(random.Uint32())
		for _, content := range [][]byte{changed, whole[:random.IntN(len(whole))]} {
			_, _, err := s.readAll(format.Options{}, stored{"a", content})
			if err != nil && !errors.As(err, new(*rows.Error)) && !errors.As(err, new(*archive.Error)) {
				s.Fatalf("%.80q gives %v, which is not a *rows.Error", content, err)
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errTest }

func failedWrite(s suite) {
	failing := rows.Watch(table("id integer", "1"), func([][]byte) error { return errTest })
	if err := s.write(io.Discard, s.name("a"), failing); !errors.Is(err, errTest) {
		s.Errorf("rows that fail give %v", err)
	}
	if err := s.write(fullDisk{}, s.name("a"), table("id integer", "1")); !errors.Is(err, errTest) {
		s.Errorf("a full disk gives %v", err)
	}
}
