package rows_test

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func target(t rows.Type, limits rows.Limits) rows.Target {
	return rows.Target{Column: rows.Column{Name: "c", Type: t}, Limits: limits}
}

// convert takes a value to a target, as the second of two rows.
func convert(from rows.Type, value string, to rows.Target) (string, error) {
	source := rows.FromSlice([]rows.Column{{Name: "c", Type: from}}, [][][]byte{{nil}, {[]byte(value)}})
	converted := rows.Convert(source, []rows.Target{to})
	if !converted.Next() || converted.Values()[0] != nil {
		return "", errors.New("NULL did not stay NULL")
	}
	if !converted.Next() {
		return "", converted.Err()
	}
	if converted.Values()[0] == nil {
		return "", errors.New("a value became NULL")
	}
	return string(converted.Values()[0]), nil
}

var (
	none   rows.Limits
	cents  = rows.Limits{HasScale: true, Scale: 2, Precision: 5}
	inUTC  = rows.Limits{UTC: true}
	single = rows.Limits{FloatBits: 32}
	double = rows.Limits{FloatBits: 64}
)

func TestAValueArrivesInTheFormOfItsTarget(t *testing.T) {
	for _, c := range []struct {
		from        rows.Type
		value, want string
		to          rows.Target
	}{
		{rows.Text, "", "", target(rows.Text, none)},
		{rows.Text, " 7 ", "7", target(rows.Integer, none)},
		{rows.Decimal, "7.00", "7", target(rows.Integer, none)},
		{rows.Text, "1.50e2", "150", target(rows.Decimal, none)},
		{rows.Text, ".5", "0.5", target(rows.Decimal, none)},
		{rows.Text, "007", "7", rows.Target{Column: rows.Column{Type: rows.Integer}, Declared: true}},
		{rows.Decimal, "999.990", "999.990", target(rows.Decimal, cents)},
		{rows.Text, "-inf", "-Infinity", target(rows.Float, rows.Limits{Special: true})},
		{rows.Integer, "16777216", "16777216", target(rows.Float, single)},
		{rows.Boolean, "true", "1", target(rows.Integer, none)},
		{rows.Integer, "0", "false", target(rows.Boolean, none)},
		{rows.Integer, "5", "5", target(rows.Boolean, rows.Limits{Min: -128, Max: 127})},
		{rows.Text, "", `\x`, target(rows.Bytes, none)},
		{rows.Text, `\x00FF`, `\x00ff`, target(rows.Bytes, rows.Limits{Length: 2})},
		{rows.Date, "2026-03-04", "2026-03-04 00:00:00", target(rows.Timestamp, none)},
		{rows.Timestamp, "2026-03-04 00:00:00.000", "2026-03-04", target(rows.Date, none)},
		{rows.Text, "2026-03-04T00:20:30.50+01:00", "2026-03-03 23:20:30.5+00:00", target(rows.TimestampTZ, inUTC)},
		{rows.TimestampTZ, "1890-01-01 00:09:21+00:09:21", "1890-01-01 00:00:00+00:00", target(rows.TimestampTZ, inUTC)},
		{rows.Text, "3:05 pm", "15:05:00", target(rows.Time, none)},
		{rows.Text, "{0A1B2C3D00004000800000000000000F}", "0a1b2c3d-0000-4000-8000-00000000000f", target(rows.UUID, none)},
	} {
		if got, err := convert(c.from, c.value, c.to); err != nil || got != c.want {
			t.Errorf("the %s %q as %s is %q, %v; want %q", c.from, c.value, c.to.Type, got, err, c.want)
		}
	}
}

func TestAValueThatWouldChangeIsRefusedWithItsPlaceAndARemedy(t *testing.T) {
	for _, c := range []struct {
		from         rows.Type
		value, cause string
		to           rows.Target
	}{
		{rows.Text, "007", "looks like a code", target(rows.Integer, none)},
		{rows.Text, "+44", "looks like a code", target(rows.Decimal, none)},
		{rows.Text, "1E5", "looks like a code", target(rows.Float, none)},
		{rows.Text, "", "`nulls`", target(rows.Integer, none)},
		{rows.Text, "1e999999999", "looks like a code", target(rows.Decimal, none)},
		{rows.Text, "1.0e999999999", "is not a number", target(rows.Decimal, none)},
		{rows.Decimal, "7.5", "round it", target(rows.Integer, none)},
		{rows.Decimal, "9223372036854775808", "64 bits", target(rows.Integer, none)},
		{rows.Integer, "128", "wider type", target(rows.Integer, rows.Limits{Min: -128, Max: 127})},
		{rows.Decimal, "1.005", "rounded", target(rows.Decimal, cents)},
		{rows.Decimal, "1000", "rounded or cut", target(rows.Decimal, cents)},
		{rows.Integer, "16777217", "rounded", target(rows.Float, single)},
		{rows.Decimal, "0.12345678901234567891", "rounded", target(rows.Float, double)},
		{rows.Float, "NaN", "`nulls`", target(rows.Float, double)},
		{rows.Integer, "2", "is not a boolean", target(rows.Boolean, none)},
		{rows.Text, "a\x00b", "NUL", target(rows.Text, none)},
		{rows.Text, "\xff", "UTF-8", target(rows.Text, none)},
		{rows.Text, "éé", "cut", target(rows.Text, rows.Limits{Length: 1})},
		{rows.Text, `a\b`, "is not bytes", target(rows.Bytes, none)},
		{rows.Date, "0000-00-00", "`nulls`", target(rows.Date, none)},
		{rows.Text, "03/04/2026", "such as 2026-03-04", target(rows.Date, none)},
		{rows.Timestamp, "2026-03-04 10:20:30", "would be cut", target(rows.Date, none)},
		{rows.TimestampTZ, "2026-03-04 10:20:30+01:00", "would be cut", target(rows.Timestamp, none)},
		{rows.Timestamp, "2026-03-04 10:20:30", "guessed", target(rows.TimestampTZ, none)},
		{rows.Timestamp, "2026-03-04 10:20:30.1234567", "rounded", target(rows.Timestamp, rows.Limits{HasScale: true, Scale: 6})},
		{rows.TimestampTZ, "0001-01-01 00:00:00+01:00", "beyond", target(rows.TimestampTZ, inUTC)},
		{rows.Time, "838:59:59", "is not a time", target(rows.Time, none)},
		{rows.Text, "{", "is not JSON", target(rows.JSON, none)},
	} {
		got, err := convert(c.from, c.value, c.to)
		if err == nil || !strings.HasPrefix(err.Error(), `row 2, column "c": `) || !strings.Contains(err.Error(), c.cause) || !fault.IsPermanent(err) {
			t.Errorf("the %s %q as %s is %q, %v; want a refusal with %q", c.from, c.value, c.to.Type, got, err, c.cause)
		}
	}
}

func TestEveryFloatComesBackAsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := math.Float64frombits(rapid.Uint64().Draw(t, "bits"))
		got, err := convert(rows.Text, string(rows.AppendFloat(nil, number, 64)), target(rows.Float, rows.Limits{FloatBits: 64, Special: true}))
		back, _ := strconv.ParseFloat(got, 64)
		if err != nil || back != number && !math.IsNaN(number) {
			t.Fatalf("%v arrives as %q, %v", number, got, err)
		}
	})
}

// FuzzConvert checks that what is accepted is in its type's form, by converting it again, and that a number keeps its value.
func FuzzConvert(f *testing.F) {
	for _, seed := range []string{"7", "-0.50", "1.5e-3", "007", "NaN", "yes", `\x00`, "2026-03-04T10:20:30Z", "2026-03-04", "24:00:00", "[1]", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, to := range rows.Types() {
			column := target(to, rows.Limits{Special: true})
			got, err := convert(rows.Text, value, column)
			if err != nil {
				if !errors.As(err, new(*rows.Error)) {
					t.Fatalf("%q as %s: %v", value, to, err)
				}
				continue
			}
			if again, err := convert(to, got, column); err != nil || again != got {
				t.Fatalf("%q as %s is %q, and then %q, %v", value, to, got, again, err)
			}
			written, err := decimal.NewFromString(strings.TrimSpace(value))
			if to.IsNumber() && err == nil && !written.Equal(decimal.RequireFromString(got)) {
				t.Fatalf("%q as %s is %q", value, to, got)
			}
		}
	})
}
