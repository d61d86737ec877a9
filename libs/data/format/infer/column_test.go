package infer

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func plain(text string) Value { return Value{Text: []byte(text)} }

func stated(t rows.Type, text string) Value { return Value{Text: []byte(text), Type: t} }

func TestStatedTypesMixWithInferredOnes(t *testing.T) {
	for want, values := range map[string][]Value{
		"decimal 1.250 2.5":             {stated(rows.Decimal, "1.250"), plain("2,5")},
		"integer 1234567890123456789 7": {stated(rows.Integer, "1234567890123456789"), plain(" 7")},
		"text 1 007":                    {stated(rows.Integer, "1"), plain("007")},
		"timestamp 2026-03-04 00:00:00 2026-03-05 10:00:00": {stated(rows.Date, "2026-03-04"), plain("5 Mar 2026 10:00")},
		"time 10:20:30":              {stated(rows.Time, "10:20:30")},
		"interval 10:20:30 36:00:00": {stated(rows.Time, "10:20:30"), stated(rows.Interval, "36:00:00")},
		"text 10:20:30 5":            {stated(rows.Time, "10:20:30"), stated(rows.Integer, "5")},
		"text 5":                     {{Text: []byte("5"), Literal: true}},
	} {
		survey := NewSurvey(Options{})
		survey.Add("v")
		for i, value := range values {
			survey.Observe(0, value, i+1)
		}
		columns, err := survey.Plan()
		if err != nil {
			t.Fatalf("%s: %v", want, err)
		}
		got := []string{columns[0].Type.String()}
		for _, value := range values {
			text, complaint := columns[0].Read(value)
			got = append(got, string(text)+complaint)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func FuzzTheQuickTestAgreesWithTheParsers(f *testing.F) {
	for _, seed := range []string{"0", "12.50", "2026-03-04", "2026-03-04 10:20:30", "true"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, valueType := range rows.Types() {
			c := Column{style: Style{Mark: '.'}}
			c.Type = valueType
			if !c.isInForm([]byte(text)) {
				continue
			}
			if parsed, complaint := c.appendValue(nil, []byte(text), rows.Text); string(parsed) != text || complaint != "" {
				t.Fatalf("the %s %q is parsed as %q %s", valueType, text, parsed, complaint)
			}
		}
	})
}
