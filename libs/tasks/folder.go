package tasks

import (
	"reflect"
	"slices"
)

// UsesFolder reports whether tasks of the type read or write in the workflow's folder.
// Only those are given one, since a run of a bundle must first be given its own copy.
func (t *Type) UsesFolder() bool {
	return t == shellType || t.RunsPython || t == fileSensorType || t == csvFetchType || slices.ContainsFunc(t.Fields(), func(f Field) bool {
		return f.Type == reflect.TypeFor[Path]() || f.Type == reflect.TypeFor[Nested]() || f.Type == reflect.TypeFor[[]Path]() || f.Type == reflect.TypeFor[[]Pattern]()
	})
}
