package workflow

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// refuseUnknownWithin checks the keys of a field's datasets and sections, which are constant even where their values
// are templates. It reports whether all are known.
func (l *loader) refuseUnknownWithin(field tasks.Field, n *node) bool {
	before := len(l.problems)
	var datasets []*node
	switch {
	case tasks.SectionIn(field.Type) != nil:
		l.checkSections(field, n)
	case field.Type == reflect.TypeFor[tasks.Paging]() || field.Type == reflect.TypeFor[tasks.WebSource]():
		l.assign(&tasks.HTTPLoad{}, field, n) // its shape is constant, and its templates are left to the handler
	case field.Type == reflect.TypeFor[tasks.Dataset]():
		l.refuseUnknown(n, tasks.SourceKeys(n.KeyTexts()), "key")
	case field.Type == reflect.TypeFor[tasks.Inputs]() && n.Kind == yamlfile.Mapping:
		datasets = n.Items
	case field.Type == reflect.TypeFor[tasks.Parts]() && n.Kind == yamlfile.Mapping:
		for _, part := range n.Items {
			l.refuseUnknown(part, tasks.SourceKeys(part.KeyTexts()), "key")
		}
	}
	for _, dataset := range datasets {
		l.refuseUnknown(dataset, tasks.DatasetKeys(dataset.KeyTexts()), "key")
	}
	return len(l.problems) == before
}

// checkSections checks a field that is a [tasks.Section] or a list of them, and each of their values that is constant.
func (l *loader) checkSections(field tasks.Field, n *node) {
	section := tasks.SectionIn(field.Type)
	written := []*node{n}
	if field.Type.Kind() == reflect.Slice {
		written = n.Elements()
	}
	for _, mapping := range written {
		if !l.shouldStop() && l.expect(mapping, yamlfile.Mapping, field.Name) {
			l.checkSection(field.Name, section, mapping)
		}
	}
}

func (l *loader) checkSection(name string, section reflect.Type, mapping *node) {
	before := len(l.problems)
	fields := tasks.FieldsOf(section)
	l.refuseUnknown(mapping, tasks.KeysOf(fields...), "key")
	if len(l.problems) > before {
		return
	}
	if err := tasks.CheckSectionKeys(section, mapping.KeyTexts()); err != nil {
		l.problems.Add(mapping.Place, "%s: %v", name, err)
	}
	constants := reflect.New(section).Interface()
	for _, field := range fields {
		value := mapping.Get(field.Name)
		if value != nil && l.refuseUnknownWithin(field, value) && !value.HasTemplates() {
			l.assign(constants, field, value)
		}
	}
}

// schemaKeywords are those of JSON Schema. It ignores others, which would hide a misspelt `default` or `maximum`.
var schemaKeywords = slices.Concat(schemaValues, schemaMaps, strings.Fields(`type default title description examples enum const format pattern
	minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains maxContains
	required dependentRequired minProperties maxProperties contentEncoding contentMediaType
	$ref $id $anchor $dynamicRef $dynamicAnchor $schema $comment deprecated readOnly writeOnly`))

// These keywords hold schemas: one or a list of them, or a mapping of names to them.
var (
	schemaValues = strings.Fields(`items prefixItems contains unevaluatedItems additionalProperties unevaluatedProperties propertyNames
		allOf anyOf oneOf not if then else contentSchema`)
	schemaMaps = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
)

// refuseUnknownKeywords checks a JSON Schema, and those within it.
func (l *loader) refuseUnknownKeywords(schema *node) {
	l.refuseUnknown(schema, schemaKeywords, "JSON Schema keyword")
	for i, key := range schema.Keys {
		var inner []*node
		switch {
		case slices.Contains(schemaValues, key.Text):
			inner = schema.Items[i].Elements()
		case slices.Contains(schemaMaps, key.Text):
			inner = schema.Items[i].Items
		}
		for _, n := range inner {
			if !l.shouldStop() {
				l.refuseUnknownKeywords(n)
			}
		}
	}
}
