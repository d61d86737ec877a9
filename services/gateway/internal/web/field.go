package web

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A field is one input of a form, with its label.
type field struct {
	Name, Label, Help, Placeholder, Value string
	// Kind is code, for several lines, or the type of an input. It is text by default.
	Kind     string
	Choices  []string
	Required bool
}

// IsLong reports whether it needs several lines, since an input would drop line ends.
func (f field) IsLong() bool { return f.Kind == "code" || strings.Contains(f.Value, "\n") }

// InputType falls back to text for a value that the browser would blank in an input for dates or numbers.
func (f field) InputType() string {
	_, notDate := time.Parse(time.DateOnly, f.Value)
	_, notNumber := strconv.ParseFloat(f.Value, 64)
	isUnfit := f.Kind == "date" && notDate != nil || f.Kind == "number" && notNumber != nil
	if f.Kind == "" || f.Value != "" && isUnfit {
		return "text"
	}
	return f.Kind
}

// Rows is how high such a field is.
func (f field) Rows() int { return min(max(strings.Count(f.Value, "\n")+1, 2), 16) }

// Options always include the present value, so that a form which is sent untouched changes nothing.
func (f field) Options() []string {
	options := f.Choices
	if !slices.Contains(options, f.Value) {
		options = append([]string{f.Value}, options...)
	}
	return options
}

// asSent puts back what was typed into a form that is shown again, but for passwords.
func (req *request) asSent(fields []field) []field {
	for i, f := range fields {
		if f.Kind != "password" {
			fields[i].Value = req.ValueOr(f.Name, f.Value)
		}
	}
	return fields
}
