package tasks

import (
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Code is SQL or a shell command. It reaches the handler as the author's template,
// because only the handler knows how to keep values apart from the text around them.
type Code string

// Nested is a list or a mapping with queries in it. It reaches the handler as the author wrote it, as Code does.
type Nested struct{ Written template.Value }

// Set implements [Setter].
func (n *Nested) Set(v template.Value) error {
	n.Written = v
	return nil
}

// A Program is the name of a command, or its path.
type Program string

// Inputs names the datasets that a task reads. Its other fields see each as a table,
// `inputs.<name>` or `<name>`. For rows or a frame, that has the input's name and no connection.
type Inputs map[string]Dataset

// A Field is one key of a task, or one setting of a connection. It is declared by the tags of a spec's field:
//
//	json             its name
//	doc              a sentence for the reference page
//	required         "true" if it must be given
//	enum             the values allowed, between commas
//	default          its value when it is left out
//	file             another key, which gives this one as the content of a file
//	sees             a name that only this field's template has
//	constant         "true" if it cannot be a template, because the scheduler reads it
//	derived          "true" if the loader works it out, and no author can write it
//	since            the format that added it, if that is not the first
//	connection       a [ConnectionRole]. A field called connection is the task's own without the tag
//	connection_keys  for a mapping or a list of mappings, the keys that name connections, between commas
//	path_keys        likewise, the keys that hold a [Path]
//	label            what a form calls it, if not by its name
//	basic            "true" if a form shows it at once, and not among the further fields
//	secret           "true" for a connection's setting that is never shown, and "false" for one whose name only sounds secret
type Field struct {
	Name     string
	Doc      string
	Required bool
	Enum     []string
	Default  string
	FileKey  string
	Sees     string
	Constant bool
	Derived  bool
	Since    int
	Label    string
	Basic    bool
	Secret   bool
	Public   bool
	Type     reflect.Type

	Connection     ConnectionRole
	ConnectionKeys []string
	PathKeys       []string

	index []int
}

var fieldCache sync.Map // reflect.Type → []Field

// FieldsOf lists the fields of a struct, those of embedded structs included.
func FieldsOf(spec reflect.Type) []Field {
	if cached, ok := fieldCache.Load(spec); ok {
		return cached.([]Field)
	}
	var fields []Field
	for _, f := range reflect.VisibleFields(spec) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		fields = append(fields, fieldOf(name, f))
	}
	fieldCache.Store(spec, fields)
	return fields
}

func fieldOf(name string, f reflect.StructField) Field {
	isSet := func(tag string) bool { return f.Tag.Get(tag) == "true" }
	list := func(tag string) []string {
		if f.Tag.Get(tag) == "" {
			return nil
		}
		return strings.Split(f.Tag.Get(tag), ",")
	}
	field := Field{
		Name: name, Type: f.Type, index: f.Index,
		Doc: f.Tag.Get("doc"), Label: f.Tag.Get("label"), Basic: isSet("basic"), Secret: isSet("secret"), Public: f.Tag.Get("secret") == "false",
		Required: isSet("required"), Enum: list("enum"), Default: f.Tag.Get("default"),
		FileKey: f.Tag.Get("file"), Sees: f.Tag.Get("sees"), Constant: isSet("constant"), Derived: isSet("derived"),
		Connection: ConnectionRole(f.Tag.Get("connection")), ConnectionKeys: list("connection_keys"), PathKeys: list("path_keys"),
	}
	field.Since, _ = strconv.Atoi(f.Tag.Get("since")) // 0 without the tag
	if name == "connection" {
		field.Connection = OwnConnection
	}
	return field
}

// KeysOf lists the keys by which an author can give the fields.
func KeysOf(fields ...Field) []string {
	var keys []string
	for _, field := range fields {
		if !field.Derived {
			keys = append(keys, field.Name)
		}
		if field.FileKey != "" {
			keys = append(keys, field.FileKey)
		}
	}
	return keys
}

// Keys is KeysOf the type's fields.
func (t *Type) Keys() []string { return KeysOf(t.Fields()...) }

// Fields lists the keys that are particular to the type.
func (t *Type) Fields() []Field { return FieldsOf(t.Spec) }

// In returns the field within spec, a pointer to a struct that has it.
func (f Field) In(spec any) reflect.Value {
	return reflect.ValueOf(spec).Elem().FieldByIndex(f.index)
}
