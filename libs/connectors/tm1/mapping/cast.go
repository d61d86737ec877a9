package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
)

// A Notation is how the numbers among a source's text are written.
type Notation struct {
	// Decimal is the decimal mark, "." or ",". If it is empty, the mark is detected for each number. An ambiguous
	// number follows the others, or else is refused; but 1.250 is read with a decimal point, unless AmbiguousPoint.
	Decimal        string
	AmbiguousPoint bool
	// Nulls are the texts that mean "no number".
	Nulls []string
}

// A parsedNumber is a text parsed both ways: with a decimal point, and with a decimal comma.
type parsedNumber struct {
	numbers [2]float64
	ok      [2]bool
}

func parseNumber(text string) (r parsedNumber) {
	r.numbers[0], r.ok[0] = infer.ParseNumber(text, '.')
	r.numbers[1] = r.numbers[0]
	r.ok[1] = r.ok[0]
	if strings.ContainsAny(text, ".,") {
		r.numbers[1], r.ok[1] = infer.ParseNumber(text, ',')
	}
	return r
}

// isTyped reports whether no value needs casting, as is usual for those of a cube.
func (t *Target) isTyped(names *Column, measures []int32, values *Column) bool {
	wanted := make([]tm1.Kind, len(measures))
	for code, measure := range measures {
		if kind := t.typeOf(len(t.Dimensions)-1, measure); kind == tm1.String {
			wanted[code] = tm1.Text
		} else if kind != "" {
			wanted[code] = tm1.Number
		}
	}
	for row, code := range names.Codes {
		value := values.At(row)
		isPlain := value.Kind == tm1.Text || value.Kind != tm1.Null && value.Text == ""
		if value.Kind != wanted[code] || !isPlain {
			return false
		}
	}
	return true
}

// Cast gives each value the type of its cell, which the element of the cube's last dimension decides.
func (t *Target) Cast(data *Table, notation Notation) (*Table, error) {
	last := len(t.Dimensions) - 1
	columns, err := data.requireColumns("the data for cube "+t.Name, []string{t.Dimensions[last].Name, ValueColumn})
	if err != nil {
		return nil, err
	}
	measures, given := t.resolve(last, columns[0]), columns[1]
	if t.isTyped(columns[0], measures, given) {
		return data, nil
	}
	cast := Column{Name: given.Name, Values: make([]tm1.Value, data.Rows), Codes: make([]int32, data.Rows)}
	var doubtful []int
	var seen [2]bool // whether some number can only have a point, or a comma
	for row := range data.Rows {
		value := given.At(row)
		kind := t.typeOf(last, measures[columns[0].Codes[row]])
		switch text := strings.TrimSpace(value.Text); {
		case kind == "":
			return nil, data.rowError(row, "dimension %s has no element %s", columns[0].Name, quoteValue(columns[0].At(row)))
		case value.Kind == tm1.Null:
		case kind == tm1.String:
			value = Text(value.String())
		case value.Kind == tm1.Number:
			value = Number(value.Number)
		case text == "" || slices.Contains(notation.Nulls, text):
			value = tm1.Value{}
		default:
			r := parseNumber(text)
			r.ok = [2]bool{r.ok[0] && notation.Decimal != ",", r.ok[1] && notation.Decimal != "."}
			switch {
			case !r.ok[0] && !r.ok[1]:
				return nil, data.rowError(row, "%s is not a number%s, and %s %q is numeric", quoteValue(Text(text)),
					map[bool]string{true: " with the decimal mark " + notation.Decimal}[notation.Decimal != ""], columns[0].Name, columns[0].At(row))
			case r.ok[0] != r.ok[1]:
				seen[slices.Index(r.ok[:], true)] = true
			case r.numbers[0] != r.numbers[1]:
				doubtful = append(doubtful, row)
			}
			value = Number(r.numbers[slices.Index(r.ok[:], true)])
		}
		cast.Values[row] = value
		cast.Codes[row] = int32(row)
	}
	for _, row := range doubtful {
		text := strings.TrimSpace(given.At(row).Text)
		r := parseNumber(text)
		if seen[0] != seen[1] {
			cast.Values[row] = Number(r.numbers[slices.Index(seen[:], true)])
		} else if cmp.Or(seen[0], notation.AmbiguousPoint, strings.Contains(text, ",")) {
			return nil, data.rowError(row, "%s may be %s or %s; say which mark is the decimal one with `decimal`",
				quoteValue(Text(text)), quoteValue(Number(r.numbers[0])), quoteValue(Number(r.numbers[1])))
		}
	}
	result := data.with(slices.Clone(data.Columns))
	result.Columns[data.Find(ValueColumn)] = cast
	return result, nil
}
