package contract_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// The keys of servers.
const (
	pg     = "PostgreSQL"
	maria  = "MariaDB"
	my     = "MySQL"
	lite   = "SQLite"
	irisDB = "IRIS"
)

// A sample is a column of values to copy.
type sample struct {
	name string
	kind rows.Type
	// natives has its type in each database that can hold the values.
	natives natives
	values  []string
	// refusedBy lists the databases that must refuse each of the values. All others must take them.
	refusedBy []string
	// keptByOwnKind excepts from those a copy between two databases of one kind.
	keptByOwnKind bool
}

type natives map[string]string

// inEach gives MariaDB and MySQL the same type, and leaves out a database whose type is empty.
func inEach(postgres, mysql, sqlite, iris string) natives {
	return natives{pg: postgres, maria: mysql, my: mysql, lite: sqlite, irisDB: iris}
}

func (s sample) isRefused(from, to string) bool {
	return slices.Contains(s.refusedBy, to) && (from != to || !s.keptByOwnKind)
}

var (
	allButPostgreSQL = []string{maria, my, lite, irisDB}
	allDatabases     = []string{pg, maria, my, lite, irisDB}

	texts      = inEach("text", "longtext CHARACTER SET utf8mb4", "TEXT", "VARCHAR(4000)")
	blobs      = inEach("bytea", "longblob", "BLOB", "VARBINARY(4000)")
	integers   = inEach("bigint", "bigint", "INTEGER", "BIGINT")
	amounts    = inEach("numeric(18,6)", "decimal(18,6)", "DECIMAL TEXT", "NUMERIC(18,6)")
	doubles    = inEach("double precision", "double", "REAL", "DOUBLE")
	singles    = inEach("real", "float", "", "")
	dates      = inEach("date", "date", "DATE", "DATE")
	timestamps = inEach("timestamp", "datetime(6)", "TIMESTAMP", "TIMESTAMP")
	zoned      = inEach("timestamptz", "timestamp(6) NULL", "TIMESTAMPTZ", "")
)

var edgeSamples = slices.Concat(numberSamples, textSamples, timeSamples)

var numberSamples = []sample{
	{name: "flag", kind: rows.Boolean, natives: inEach("boolean", "bit(1)", "BOOLEAN", "BIT"), values: []string{"1", "0"}},
	{name: "whole", kind: rows.Integer, natives: integers, values: []string{"0", "-1", "9007199254740993", "9223372036854775807", "-9223372036854775808"}},
	{name: "small", kind: rows.Integer, natives: inEach("smallint", "smallint", "SMALLINT", "SMALLINT"), values: []string{"-32768", "32767"}},
	{name: "tiny", kind: rows.Integer, natives: inEach("", "tinyint(1)", "", "TINYINT"), values: []string{"0", "1", "2", "-128", "127"}},
	{name: "one_bit", kind: rows.Integer, natives: natives{pg: "bit(1)"}, values: []string{"0", "1"}},
	{name: "bit_string", kind: rows.Text, natives: natives{pg: "bit(4)"}, values: []string{"0101", "1010"}},
	{name: "bits", kind: rows.Integer, natives: inEach("", "bit(12)", "", ""), values: []string{"0", "1", "49", "4095"}},
	{name: "years", kind: rows.Integer, natives: inEach("", "year", "", ""), values: []string{"0", "1901", "2155"}},
	{name: "unsigned_small", kind: rows.Integer, natives: inEach("", "int unsigned", "", ""), values: []string{"0", "4294967295"}},
	{name: "unsigned_large", kind: rows.Decimal, natives: inEach("numeric(20)", "bigint unsigned", "DECIMAL TEXT", ""), values: []string{"18446744073709551615"}, refusedBy: []string{irisDB}},
	{name: "all_bits", kind: rows.Decimal, natives: inEach("", "bit(64)", "", ""), values: []string{"18446744073709551615"}, refusedBy: []string{irisDB}},
	{name: "amount", kind: rows.Decimal, natives: amounts, values: []string{"0", "0.000001", "-0.1", "100", "999999999999.999999", "-999999999999.999999"}},
	{name: "short_amount", kind: rows.Decimal, natives: inEach("numeric", "decimal(8,2)", "DECIMAL(8,2)", "NUMERIC(8,2)"), values: []string{"0.1", "-19.99", "100"}},
	{name: "cash", kind: rows.Decimal, natives: inEach("money", "", "", ""), values: []string{"0", "-0.05", "1234567.89", "92233720368547758.07"}},
	{
		name: "long_decimal", kind: rows.Decimal, natives: inEach("numeric", "decimal(65,30)", "DECIMAL TEXT", ""), refusedBy: []string{irisDB},
		values: []string{strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "-1.000000000000000000000000000001"},
	},
	{name: "tiny_decimal", kind: rows.Decimal, natives: inEach("numeric", "decimal(30,30)", "DECIMAL TEXT", ""), values: []string{"0.000000000000000000000000000001"}},
	{
		name: "endless_decimal", kind: rows.Decimal, natives: inEach("numeric", "", "DECIMAL TEXT", ""), refusedBy: []string{maria, my, irisDB},
		values: []string{strings.Repeat("7", 400), "0." + strings.Repeat("0", 400) + "1", "0." + strings.Repeat("3", 31)},
	},
	{
		name: "vast_decimal", kind: rows.Decimal, natives: natives{pg: "numeric"}, refusedBy: []string{maria, my},
		values: []string{"1.7976931348623157e308", "2.2250738585072014e-308", "8.533e-68", "4.1006e-184", "9.998e+307"},
	},
	{name: "special_decimal", kind: rows.Decimal, natives: inEach("numeric", "", "", ""), values: []string{"NaN", "-Infinity"}, refusedBy: allButPostgreSQL},
	{
		name: "double_float", kind: rows.Float, natives: doubles,
		values: []string{"0", "-0", "0.30000000000000004", "5.551115123125783e-17", "5e-324", "2.2250738585072014e-308", "1.7976931348623157e308", "-1.7976931348623157e308", "1e23", "9007199254740994"},
	},
	{name: "single_float", kind: rows.Float, natives: singles, values: []string{"27010232", "1234567.5", "51.50735", "0.1", "1e-45", "7.038531e-26", "3.4028235e38", "-3.4028235e38"}},
	{name: "infinite", kind: rows.Float, natives: inEach("double precision", "", "REAL", ""), values: []string{"Infinity", "-Infinity"}, refusedBy: []string{maria, my, irisDB}},
	{name: "not_a_number", kind: rows.Float, natives: inEach("real", "", "", ""), values: []string{"NaN"}, refusedBy: allButPostgreSQL},
}

var textSamples = []sample{
	{
		name: "words", kind: rows.Text, natives: texts,
		values: []string{"", " ", "web ", " web", "NULL", `\N`, `\`, `a\\b\n`, `\x00`, `\.`, `'"` + "`", "a\tb\r\nc\n", "\x1a\x01", "é😀東京", "e\u0301", "\ufeffa", "007", "1e5", "true", "2026-03-04"},
	},
	{name: "short_text", kind: rows.Text, natives: inEach("varchar(4)", "varchar(4) CHARACTER SET utf8mb4", "VARCHAR(4)", "VARCHAR(4)"), values: []string{"", "ab  ", "éééé", "😀😀"}},
	{name: "latin", kind: rows.Text, natives: inEach("", "varchar(4) CHARACTER SET latin1", "", ""), values: []string{"éÿ€"}},
	{name: "choice", kind: rows.Text, natives: inEach("", "enum('2','a','1')", "", ""), values: []string{"1", "2", "a"}},
	{name: "long_text", kind: rows.Text, natives: inEach("text", "mediumtext CHARACTER SET utf8mb4", "TEXT", "LONGVARCHAR"), values: []string{"", strings.Repeat("ü'", 25_000)}},
	{name: "nul", kind: rows.Text, natives: inEach("", "text", "TEXT", ""), values: []string{"a\x00b"}, refusedBy: allDatabases, keptByOwnKind: true},
	{name: "octets", kind: rows.Bytes, natives: blobs, values: []string{"", "\x00\x00", "text", `\x00`, "a ", everyByte()}},
	{name: "zero_octet", kind: rows.Bytes, natives: inEach("bytea", "blob", "BLOB", ""), values: []string{"\x00"}, refusedBy: []string{irisDB}},
	{name: "fixed_octets", kind: rows.Bytes, natives: inEach("", "binary(4)", "", "LONGVARBINARY"), values: []string{"\x00\xff\x10\x00", "abcd"}},
	{name: "guid", kind: rows.UUID, natives: natives{pg: "uuid", maria: "uuid"}, values: []string{"00000000-0000-0000-0000-000000000000", "0a1b2c3d-0000-4000-8000-00000000000f", "ffffffff-ffff-ffff-ffff-ffffffffffff"}},
	{name: "document", kind: rows.JSON, natives: inEach("jsonb", "json", "", ""), values: []string{"null", `""`, `"a\\b\"\n😀"`, `{"a": [1, 0.1, true], "b": {}}`, "9223372036854775807", "18446744073709551615"}},
	{name: "long_document", kind: rows.JSON, natives: natives{pg: "jsonb", maria: "json"}, values: []string{`{"n": 12345678901234567890123456789.0123456789}`}},
	{name: "written_document", kind: rows.JSON, natives: natives{pg: "json", maria: "json"}, values: []string{`{"b":1,  "a":2, "a":1e400}`, `"\u0000"`}},
	{name: "list", kind: rows.Text, natives: natives{pg: "text[]"}, values: []string{"{}", `{NULL,"NULL","a,b"}`}},
}

var timeSamples = []sample{
	{name: "days", kind: rows.Date, natives: dates, values: []string{"0001-01-01", "0099-12-31", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-31"}},
	{name: "far_days", kind: rows.Date, natives: natives{pg: "date"}, values: []string{"0044-03-15 BC", "10000-01-01", "infinity", "-infinity"}, refusedBy: allButPostgreSQL},
	{name: "zero_days", kind: rows.Date, natives: natives{maria: "date"}, values: []string{"0000-00-00", "2026-03-00"}, refusedBy: allDatabases},
	{
		name: "moments", kind: rows.Timestamp, natives: timestamps,
		values: []string{"0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2026-03-29 02:30:00.000001", "2026-03-04 10:20:30.5", "9999-12-31 23:59:59.999999"},
	},
	{name: "far_moments", kind: rows.Timestamp, natives: natives{pg: "timestamp"}, values: []string{"0044-03-15 12:00:00 BC", "infinity"}, refusedBy: allButPostgreSQL},
	{name: "nanoseconds", kind: rows.Timestamp, natives: natives{lite: "TIMESTAMP"}, values: []string{"2026-03-04 10:20:30.123456789"}, refusedBy: []string{pg, maria, my, irisDB}},
	{name: "instants", kind: rows.TimestampTZ, natives: zoned, values: []string{"1970-01-01 00:00:01+00:00", "2026-10-25 02:30:00.000001+02:00", "2026-10-25 02:30:00-09:30", "2038-01-19 03:14:07.999999+00:00"}},
	{name: "old_instants", kind: rows.TimestampTZ, natives: inEach("timestamptz", "", "TIMESTAMPTZ", ""), values: []string{"0001-01-01 00:00:00+00:00", "1880-06-01 12:00:00+00:00", "9999-12-31 12:00:00+00:00"}},
	{name: "far_instants", kind: rows.TimestampTZ, natives: natives{pg: "timestamptz"}, values: []string{"-infinity"}, refusedBy: allButPostgreSQL},
	{name: "clock", kind: rows.Time, natives: inEach("time", "time", "", "TIME"), values: []string{"00:00:00", "23:59:59"}},
	{name: "fine_clock", kind: rows.Time, natives: inEach("time", "time(6)", "", ""), values: []string{"00:00:00.000001", "23:59:59.999999", "24:00:00"}},
	{name: "elapsed", kind: rows.Time, natives: inEach("", "time", "", ""), values: []string{"838:59:59", "-01:00:00"}, refusedBy: allDatabases, keptByOwnKind: true},
	{name: "zoned_clock", kind: rows.Text, natives: natives{pg: "timetz"}, values: []string{"10:20:30.5+05:30"}},
	{name: "span", kind: rows.Interval, natives: natives{pg: "interval"}, values: []string{"00:00:00", "1 year 2 mons 3 days 04:05:06.000007", "-1 days +02:03:00", "-178000000 years", "100:00:00"}},
}

func everyByte() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

// randomSamples draws values that every database must keep.
func randomSamples(seed uint64) []sample {
	const count = 40
	random := rand.New(rand.NewPCG(seed, seed))
	draw := func(name string, kind rows.Type, types natives, next func() string) sample {
		s := sample{name: "random_" + name, kind: kind, natives: types}
		for range count {
			s.values = append(s.values, next())
		}
		return s
	}
	joined := func(pieces []string) func() string {
		return func() string {
			var text strings.Builder
			for range random.IntN(12) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			return text.String()
		}
	}
	moment := func(firstYear, lastYear int, layout string) func() string {
		first := time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
		last := time.Date(lastYear, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
		return func() string { return time.UnixMicro(first + random.Int64N(last-first)).UTC().Format(layout) }
	}
	// With one bit of its exponent cleared, a float is neither NaN nor infinite.
	finite64 := func() float64 { return math.Float64frombits(random.Uint64() &^ (1 << 52)) }
	finite32 := func() float64 { return float64(math.Float32frombits(random.Uint32() &^ (1 << 23))) }
	return []sample{
		draw("whole", rows.Integer, integers, func() string { return strconv.FormatInt(int64(random.Uint64())>>random.IntN(64), 10) }),
		draw("amount", rows.Decimal, amounts, func() string { return fmt.Sprintf("%d.%06d", random.Int64N(1e12)-5e11, random.IntN(1e6)) }),
		draw("ratio", rows.Decimal, inEach("numeric", "decimal(65,30)", "", ""), func() string {
			return strconv.FormatFloat((1+random.Float64())*math.Pow10(random.IntN(40)-12), 'f', -1, 64)
		}),
		draw("double", rows.Float, doubles, func() string { return strconv.FormatFloat(finite64(), 'g', -1, 64) }),
		draw("single", rows.Float, singles, func() string { return strconv.FormatFloat(finite32(), 'g', -1, 32) }),
		draw("words", rows.Text, texts, joined(strings.Split("a0Nx ,.'\"\\%_?\t\r\né😀", ""))),
		draw("octets", rows.Bytes, blobs, joined(append(strings.Split(everyByte()[1:], ""), "\x00\x00"))),
		draw("days", rows.Date, dates, moment(1, 9999, time.DateOnly)),
		draw("moments", rows.Timestamp, timestamps, moment(1, 9999, "2006-01-02 15:04:05.999999")),
		draw("instants", rows.TimestampTZ, zoned, moment(1971, 2038, "2006-01-02 15:04:05.999999-07:00")),
	}
}
