package tasks

import (
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
)

// A Draft is a task as its author wrote it. The loader hands it to the hooks of its [Type].
type Draft struct {
	Type *Type
	Name string
	// Place is that of the task's name.
	Place yamlfile.Place
	// Body has the keys that the task has itself, and Defaults the workflow's `defaults`.
	Body, Defaults *yamlfile.Node
	// Fields has those of the type's fields that are given, by the task, the defaults or a file. A value may be a template.
	Fields map[string]*yamlfile.Node
	// CommonKeys are those that a task of any type may have.
	CommonKeys []string
	// Problems takes the reasons to refuse the workflow.
	Problems *yamlfile.Problems
}

// IsMisspelt reports whether one of the task's keys is a misspelling of this one.
// That has been reported, so the key need not also be reported as missing.
func (d *Draft) IsMisspelt(key string) bool {
	return slices.ContainsFunc(d.Body.Keys, func(written *yamlfile.Node) bool {
		isOther := written.Text != key && !slices.Contains(d.CommonKeys, written.Text)
		return isOther && Suggest(written.Text, []string{key}) != ""
	})
}

// RequireAny refuses a task that has none of the fields, and returns those that it has.
func (d *Draft) RequireAny(keys ...string) []string {
	given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return d.Fields[key] == nil })
	if len(given) == 0 && !slices.ContainsFunc(keys, d.IsMisspelt) {
		d.Problems.Add(d.Place, "task %s needs %s", d.Name, strings.Join(keys, " or "))
	}
	return given
}

// RequireOne refuses a task that does not have exactly one of the fields.
func (d *Draft) RequireOne(keys ...string) {
	given := d.RequireAny(keys...)
	if len(given) > 1 {
		d.Problems.Add(d.Fields[given[1]].Place, "give %s or %s, not both", given[0], given[1])
	}
}

// RefuseUnknown reports a key that is not among the known ones, and suggests one that is.
func (d *Draft) RefuseUnknown(key *yamlfile.Node, known []string) {
	if !d.Problems.Full() {
		d.Problems.Add(key.Place, "unknown key %q%s", key.Text, SuggestOrList(key.Text, known))
	}
}
