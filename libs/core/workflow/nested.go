package workflow

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// refuseUnknownWithin checks the keys of a field's datasets, which are constant even where their values
// are templates. It reports whether all are known.
func (l *loader) refuseUnknownWithin(field tasks.Field, n *node) bool {
	before := len(l.problems)
	var datasets []*node
	switch {
	case field.Type == reflect.TypeFor[tasks.Dataset]():
		datasets = []*node{n}
	case field.Type == reflect.TypeFor[tasks.Inputs]() && n.Kind == yamlfile.Mapping:
		datasets = n.Items
	}
	for _, dataset := range datasets {
		l.refuseUnknown(dataset, tasks.DatasetKeys(dataset.KeyTexts()), "key")
	}
	return len(l.problems) == before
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
