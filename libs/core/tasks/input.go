package tasks

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// An InputType is the type of an operator's input.
type InputType string

// The first five are DAVE's.
const (
	StringInput   InputType = "string"
	IntegerInput  InputType = "integer"
	FloatInput    InputType = "float"
	EnumInput     InputType = "enum_string"
	ExternalInput InputType = "enum_string_external"
	BooleanInput  InputType = "boolean"
	AnyInput      InputType = "any"
)

// InputTypes lists them all.
var InputTypes = []string{
	string(StringInput), string(IntegerInput), string(FloatInput), string(EnumInput), string(ExternalInput), string(BooleanInput), string(AnyInput),
}

// An Input is one value that an operator takes.
type Input struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	Type        InputType       `json:"type" enum:"string,integer,float,enum_string,enum_string_external,boolean,any"`
	Required    bool            `json:"required"`
	Default     json.RawMessage `json:"default,omitempty"`
	Values      []string        `json:"accepted_values,omitempty"`
	URL         string          `json:"url,omitempty" doc:"Where an enum_string_external gets further values."`
	Params      json.RawMessage `json:"params,omitempty" doc:"The settings of an external service, as the metadata has them."`
}

// IsText reports whether the input's values are strings.
func (in *Input) IsText() bool {
	return in.Type == StringInput || in.Type == EnumInput || in.Type == ExternalInput
}

// Convert gives v the input's type, or says why it does not fit. The loader uses it for
// constants and workers for rendered values. It does not ask the input's URL.
func (in *Input) Convert(v template.Value) (template.Value, error) {
	// Metadata often has none or "" as the default of a number or a choice that may be left out.
	isBlankDefault := v == nil && string(in.Default) == "null" || v == "" && string(in.Default) == `""`
	if in.Type == AnyInput || isBlankDefault {
		return v, nil
	}
	if v == nil {
		return nil, mismatch("a value", v)
	}
	text, err := template.Str(v)
	if err != nil {
		return nil, err
	}
	switch trimmed := strings.TrimSpace(text); in.Type {
	case IntegerInput:
		whole, fraction, _ := strings.Cut(trimmed, ".")
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil && strings.Trim(fraction, "0") == "" {
			return n, nil
		}
		return nil, fmt.Errorf("expected a whole number, not %q", text)
	case FloatInput:
		if x, err := strconv.ParseFloat(trimmed, 64); err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) {
			return x, nil
		}
		return nil, fmt.Errorf("expected a number, not %q", text)
	case BooleanInput:
		if word := strings.ToLower(trimmed); word == "true" || word == "false" {
			return word == "true", nil
		}
		return nil, fmt.Errorf("expected true or false, not %q", text)
	case EnumInput, ExternalInput:
		if in.URL == "" && len(in.Values) > 0 {
			return text, OneOf(text, in.Values)
		}
	default:
	}
	return text, nil
}

// OneOf refuses a value that is not among those accepted.
func OneOf(value string, accepted []string) error {
	if slices.Contains(accepted, value) {
		return nil
	}
	const listed = 24
	list := strings.Join(accepted[:min(len(accepted), listed)], ", ")
	if len(accepted) > listed {
		list += ", …"
	}
	return fmt.Errorf("%q is not one of %s%s", value, list, Suggest(value, accepted))
}
