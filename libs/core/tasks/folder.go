package tasks

import (
	"reflect"
	"slices"
)

// UsesFolder reports whether tasks of the type read or write in the workflow's folder.
// Only those are given one, since a run of a bundle must first be given its own copy.
func (t *Type) UsesFolder() bool {
	return t == shellType || t.RunsPython || slices.ContainsFunc(t.Fields(), Field.mayHoldPath)
}

func (f Field) mayHoldPath() bool {
	return HoldsPaths(f.Type) || f.Type == reflect.TypeFor[LocalPath]() || f.Type == reflect.TypeFor[Nested]()
}

// TakesLocations reports whether tasks of the type have a field that is a path or an address,
// or pass params on to a run that may.
func (t *Type) TakesLocations() bool {
	takesPath := t != shellType && t.UsesFolder()
	takesAddress := t == httpType || t == httpLoadType || t == httpSensorType || t == webhookAlertType
	return takesPath || takesAddress || t == childType
}

// FindsFiles reports whether the type's output names files that the task found or wrote itself.
func (t *Type) FindsFiles() bool {
	return t == fileSensorType || t == csvFetchType || t.ExportsFile() || t.HandlesFiles()
}
