package tasks

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A Setter is a field type that reads itself from a value.
type Setter interface {
	Set(v template.Value) error
}

// Assign stores v in the field of spec, or says why it does not fit. The loader
// uses it for constants and workers for rendered values, so both refuse alike.
func (f Field) Assign(spec any, v template.Value) error {
	target := f.In(spec)
	if err := assign(target, v); err != nil {
		return err
	}
	if f.Enum == nil || slices.Contains(f.Enum, target.String()) {
		return nil
	}
	problem := fmt.Sprintf("%q is not one of %s", target.String(), strings.Join(f.Enum, ", "))
	return errors.New(problem + Suggest(target.String(), f.Enum))
}

// Suggest ends a message with the known name that is nearest to name, if any is near.
func Suggest(name string, known []string) string {
	if nearest, ok := template.Nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// SuggestOrList is Suggest but, where no name is near, it lists them if they are few.
func SuggestOrList(name string, known []string) string {
	hint := Suggest(name, known)
	if hint == "" && len(known) > 0 && len(known) <= 24 {
		return "; expected one of " + strings.Join(known, ", ")
	}
	return hint
}

func assign(target reflect.Value, v template.Value) error {
	switch pointer := target.Addr().Interface().(type) {
	case Setter:
		return pointer.Set(v)
	case *template.Value:
		*pointer = v
		return nil
	case **template.Dict:
		return assignExact(pointer, v, "a mapping")
	case *bool:
		return assignExact(pointer, v, "true or false")
	case *template.Table:
		return assignTable(pointer, v)
	}
	if SectionIn(target.Type()) == target.Type() {
		return assignSection(target, v)
	}
	switch target.Kind() {
	case reflect.String:
		return assignText(target, v)
	case reflect.Int, reflect.Int64:
		var n int64
		err := assignExact(&n, v, "a whole number")
		target.SetInt(n)
		return err
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return assign(target.Elem(), v)
	case reflect.Slice:
		return assignList(target, v)
	case reflect.Map:
		return assignMap(target, v)
	default:
		return fmt.Errorf("a spec cannot have a field of type %s", target.Type())
	}
}

func assignExact[T any](target *T, v template.Value, want string) error {
	exact, ok := v.(T)
	if !ok {
		return mismatch(want, v)
	}
	*target = exact
	return nil
}

func mismatch(want string, got template.Value) error {
	return fmt.Errorf("expected %s, not %s", want, template.TypeName(got))
}

func assignText(target reflect.Value, v template.Value) error {
	switch v.(type) {
	case nil, *template.List, *template.Dict:
		return mismatch("text", v)
	}
	text, err := template.Str(v)
	target.SetString(text)
	return err
}

// Items takes a lone value as a list of one, and none as an empty list.
func Items(v template.Value) []template.Value {
	switch v := v.(type) {
	case nil:
		return nil
	case *template.List:
		return v.Items()
	default:
		return []template.Value{v}
	}
}

// MayBe reports whether a field, decoded from a task's JSON, has that value or is a template that could give it.
func MayBe(field, value any) bool {
	text, _ := field.(string)
	return field == value || template.HasTags(text)
}

// assignList takes a lone value as a list of one, as people write `needs: load`.
func assignList(target reflect.Value, v template.Value) error {
	items := []template.Value{v}
	if list, ok := v.(*template.List); ok {
		items = list.Items()
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := assign(target.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}

func assignMap(target reflect.Value, v template.Value) error {
	dict, ok := v.(*template.Dict)
	if !ok {
		return mismatch("a mapping", v)
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), dict.Len()))
	for _, key := range dict.Keys() {
		item, _ := dict.Get(key)
		element := reflect.New(target.Type().Elem()).Elem()
		if err := assign(element, item); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		target.SetMapIndex(reflect.ValueOf(key), element)
	}
	return nil
}

// assignTable takes a task's table, or {connection, table} for one that exists.
func assignTable(target *template.Table, v template.Value) error {
	switch v := v.(type) {
	case template.Table:
		*target = v
		return nil
	case *template.Dict:
		if table, ok := tableFrom(v); ok {
			*target = table
			return nil
		}
	}
	return mismatch(`a table, such as "{{ tasks.load.output }}" or {connection: local, table: sales}`, v)
}

func tableFrom(dict *template.Dict) (template.Table, bool) {
	connection, _ := dict.Get("connection")
	name, _ := dict.Get("table")
	count, _ := dict.Get("row_count")
	var table template.Table
	table.Connection, _ = connection.(string)
	table.Name, _ = name.(string)
	table.RowCount, _ = count.(int64)
	for _, key := range slices.Concat(TableCounts, SyncCounts) {
		if value, ok := dict.Get(key); ok {
			table = table.WithCount(key, value)
		}
	}
	return table, table.Connection != "" && table.Name != ""
}
