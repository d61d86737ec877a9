package operator

import (
	"cmp"
	"encoding/json"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

type property struct {
	Title       string          `json:"title"`
	Description string          `json:"description,omitempty"`
	Type        string          `json:"type,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Examples    []string        `json:"examples,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	ValuesURL   string          `json:"x-values-url,omitempty"`
	Advanced    bool            `json:"x-advanced,omitempty"`
}

var schemaTypes = map[tasks.InputType]string{
	tasks.StringInput: "string", tasks.EnumInput: "string", tasks.ExternalInput: "string",
	tasks.IntegerInput: "integer", tasks.FloatInput: "number", tasks.BooleanInput: "boolean",
}

// schema describes `with` as it is once its templates are rendered. Properties keep their order, for forms.
func (o *Operator) schema() (json.RawMessage, error) {
	properties, required := template.NewDict(), []string{}
	for _, in := range o.Inputs {
		basic, _ := o.Info.Parameters[in.Name].(string)
		advanced, isAdvanced := o.Info.AdvancedParameters[in.Name]
		advancedText, _ := advanced.(string)
		p := property{
			Title: in.Title, Description: cmp.Or(in.Description, basic, advancedText), Type: schemaTypes[in.Type],
			Default: in.Default, ValuesURL: in.URL, Advanced: isAdvanced,
		}
		if in.URL == "" && (in.Type == tasks.EnumInput || in.Type == tasks.ExternalInput) {
			p.Enum = in.Values
		} else if in.IsText() {
			p.Examples = in.Values
		}
		value, err := AsValue(p)
		if err != nil {
			return nil, err
		}
		properties.Set(in.Name, value)
		if in.Required {
			required = append(required, in.Name)
		}
	}
	return json.Marshal(map[string]any{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": o.Title, "description": o.Description,
		"type": "object", "properties": properties, "required": required, "additionalProperties": false,
	})
}

// AsValue turns what encoding/json can write into a template's value.
func AsValue(v any) (template.Value, error) {
	document, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return template.FromJSON(document)
}
