package tasks

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// ConnectionIsDefaultField is the name of DefaultConnection's field.
const ConnectionIsDefaultField = "connection_is_default"

// DefaultConnection is part of the specs of mails and requests, which take a connection from
// the workflow's `defaults` only if it is of their type.
type DefaultConnection struct {
	ConnectionIsDefault bool `json:"connection_is_default" since:"2" derived:"true"`
}

// A ConnectionRole says which of a task's connections a field names. A task may use only those
// that it names, and counts against the max_connections of each.
type ConnectionRole string

const (
	// OwnConnection is the one that the task runs on.
	OwnConnection ConnectionRole = "own"
	// OtherConnections are one id, or a list of them.
	OtherConnections ConnectionRole = "other"
)

// NamesOtherConnections reports whether the field can name a connection that is not the task's own.
func (f Field) NamesOtherConnections() bool {
	return f.Connection == OtherConnections || f.ConnectionKeys != nil || f.PathKeys != nil || f.HoldsDatasets() || HoldsPaths(f.Type)
}

// HoldsDatasets reports whether the field is a [Dataset], [Inputs] or [Parts].
func (f Field) HoldsDatasets() bool {
	return f.Type == reflect.TypeFor[Dataset]() || f.Type == reflect.TypeFor[Inputs]() || f.Type == reflect.TypeFor[Parts]()
}

// ConnectionsIn lists the ids in a value of such a field. The value may be rendered or not, so an id may be a template.
func (f Field) ConnectionsIn(value template.Value) []string {
	var named []template.Value
	switch f.Type {
	case reflect.TypeFor[Dataset]():
		named = append(named, ConnectionOfTable(value))
	case reflect.TypeFor[Inputs](), reflect.TypeFor[Parts]():
		if inputs, ok := value.(*template.Dict); ok {
			for _, name := range inputs.Keys() {
				named = append(named, ConnectionOfTable(entryOf(inputs, name)))
			}
		}
	}
	for _, item := range Items(value) {
		if f.Connection == OtherConnections {
			named = append(named, item)
		}
		for _, key := range f.ConnectionKeys {
			named = append(named, entryOf(item, key))
		}
	}
	return append(idsIn(named), f.FileConnectionsIn(value)...)
}

// FileConnectionsIn is [Field.ConnectionsIn] for the paths and files in the value alone.
func (f Field) FileConnectionsIn(value template.Value) []string {
	var named []template.Value
	for _, path := range f.PathsIn(value) {
		named = append(named, entryOf(path, "connection"))
	}
	return idsIn(named)
}

func idsIn(named []template.Value) []string {
	var ids []string
	for _, v := range named {
		if id, _ := v.(string); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// ConnectionOfTable returns the connection of a task's table, or of a mapping that stands for one. Any other value has none.
func ConnectionOfTable(value template.Value) string {
	if table, ok := value.(template.Table); ok {
		return table.Connection
	}
	id, _ := entryOf(value, "connection").(string)
	return id
}

// entryOf returns what a mapping has under a key, and nil for any other value.
func entryOf(value template.Value, key string) template.Value {
	dict, ok := value.(*template.Dict)
	if !ok {
		return nil
	}
	entry, _ := dict.Get(key)
	return entry
}
