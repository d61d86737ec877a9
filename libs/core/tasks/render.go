package tasks

import (
	"fmt"
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Render fills spec, a pointer to the type's spec struct, from a task's fields as
// the author wrote them. Relative paths start at dir. The task's inputs are added
// to c.Names, so that the handler's own rendering of Code sees them too.
func (t *Type) Render(spec any, written *template.Dict, c *template.Context, dir string) error {
	// Inputs go first, because the other fields may name them.
	for _, wantInputs := range []bool{true, false} {
		for _, field := range t.Fields() {
			if (field.Type == reflect.TypeFor[Inputs]()) != wantInputs {
				continue
			}
			if err := field.render(spec, written, c, dir); err != nil {
				return fmt.Errorf("%s: %w", field.Name, err)
			}
		}
	}
	return nil
}

func (f Field) render(spec any, written *template.Dict, c *template.Context, dir string) error {
	value, given := written.Get(f.Name)
	if !given {
		if f.Default == "" {
			return nil
		}
		return f.Assign(spec, f.Default)
	}
	value, err := f.renderValue(value, c, dir)
	if err != nil {
		return err
	}
	if value == nil && !f.Required {
		// An optional field that renders to none counts as left out.
		return f.render(spec, template.NewDict(), c, dir)
	}
	if err := f.Assign(spec, value); err != nil {
		return err
	}
	if inputs, ok := reflect.TypeAssert[Inputs](f.In(spec)); ok {
		inputs.expose(value.(*template.Dict).Keys(), c)
	}
	return nil
}

func (f Field) renderValue(value template.Value, c *template.Context, dir string) (template.Value, error) {
	if f.Derived {
		return value, nil
	}
	if section := SectionIn(f.Type); section != nil {
		return renderSections(section, value, c, dir)
	}
	paths := pathRenderer{context: c, dir: dir}
	patterns := pathRenderer{context: c, dir: dir, isPattern: true}
	switch f.Type {
	case reflect.TypeFor[Code](), reflect.TypeFor[[]Code](), reflect.TypeFor[Recipients](), reflect.TypeFor[Condition](),
		reflect.TypeFor[Nested](), reflect.TypeFor[[]PathOrCall](), reflect.TypeFor[Deferred](), reflect.TypeFor[Paging]():
		return value, nil
	case reflect.TypeFor[WebSource]():
		return renderWebSource(value, c)
	case reflect.TypeFor[Dataset]():
		return renderSource(value, c)
	case reflect.TypeFor[Inputs]():
		return renderInputs(value, c)
	case reflect.TypeFor[Parts]():
		return renderParts(value, c)
	case reflect.TypeFor[Program]():
		return renderProgram(value, c)
	case reflect.TypeFor[LocalPath]():
		source, err := template.Str(value)
		if err != nil {
			return nil, err
		}
		return paths.text(source, c)
	case reflect.TypeFor[Path]():
		return paths.one(value)
	case reflect.TypeFor[[]Path]():
		return paths.list(value)
	case reflect.TypeFor[Pattern]():
		return patterns.one(value)
	case reflect.TypeFor[[]Pattern]():
		return patterns.list(value)
	default:
		return template.RenderTree(value, c)
	}
}

// renderInputs refuses a selection, since other fields know an input as a whole table.
func renderInputs(value template.Value, c *template.Context) (template.Value, error) {
	rendered, err := template.RenderTree(value, c)
	inputs, isMapping := rendered.(*template.Dict)
	if err != nil || !isMapping {
		return rendered, err
	}
	for _, name := range inputs.Keys() {
		if err := refuseSelection(entryOf(inputs, name)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return inputs, nil
}

func renderProgram(source template.Value, c *template.Context) (template.Value, error) {
	rendered, err := template.RenderTree(source, c)
	text, isText := source.(string)
	if err != nil || rendered == nil || !isText {
		return rendered, err
	}
	parsed, err := template.Parse(text)
	if err != nil {
		return nil, err
	}
	return rendered, parsed.CheckProgram(c)
}

func (in Inputs) expose(order []string, c *template.Context) {
	if c.Names == nil {
		c.Names = map[string]template.Value{}
	}
	all := template.NewDict()
	for _, name := range order {
		input := in[name]
		if !input.IsTable() {
			input.Table = template.Table{Name: name, RowCount: int64(len(input.Rows)) + input.Frame.RowCount}
		}
		all.Set(name, input.Table)
		c.Names[name] = input.Table
	}
	c.Names["inputs"] = all
}
