package workflow

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/mapping"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const bedrockKey = "bedrock_params"

// unfoldBedrock returns a TM1 task's keys with those of its bedrock_params among them, each under
// Sluice's name for it, so that they are checked and rendered like any others.
func (l *loader) unfoldBedrock(d *draft) *node {
	own, body := keyNames(d.Kind.Fields()), *d.body
	body.Keys = nil
	body.Items = nil

	add := func(from *node, known []string, yields bool) {
		for i, written := range from.Keys {
			key, value := *written, partBraces(written.Text, from.Items[i])
			key.Text = cmp.Or(tasks.BedrockNames[key.Text], key.Text)
			earlier := slices.Index(body.KeyTexts(), key.Text)
			switch {
			case key.Text == bedrockKey && from == d.body:
			case !slices.Contains(known, key.Text) || key.Text == bedrockKey:
				l.passOver(d, written, value, known, yields)
			case earlier < 0:
				body.Keys = append(body.Keys, &key)
				body.Items = append(body.Items, value)
			case body.Items[earlier].IsNull():
				body.Items[earlier] = value
			case !yields && !value.IsNull() && !reflect.DeepEqual(value.Value(false), body.Items[earlier].Value(false)):
				l.problems.Add(written.Place, "%s is given twice, with different values; the other is on line %d", key.Text, body.Keys[earlier].Line)
			}
		}
	}
	add(d.body, append(own, commonKeys...), false)
	for _, params := range []*node{d.body.Get(bedrockKey), d.body.Get("unified_bedrock_params"), l.defaults.Get(bedrockKey)} {
		if params != nil && l.expect(params, yamlfile.Mapping, bedrockKey) {
			add(params, own, params == l.defaults.Get(bedrockKey))
		}
	}
	// Null sets aside the default, whose keys the task has by now.
	body.Keys = append(body.Keys, &node{Text: bedrockKey})
	body.Items = append(body.Items, &node{})
	return &body
}

// nestedSets matches braces that open sets of MDX, and so cannot be meant as a template's.
var nestedSets = regexp.MustCompile(`(?i)\{\{+\s*(?:\(?\s*\[[^\]]*\]\s*\.|(?:TM1\w+|CROSSJOIN|DESCENDANTS|DISTINCT|DRILLDOWN\w+|EXCEPT|FILTER|GENERATE|HEAD|` +
	`HIERARCHIZE|INTERSECT|ORDER|STRTOMEMBER|SUBSET|TAIL|TOPCOUNT|BOTTOMCOUNT|UNION)\s*\(\s*(?:[{\[]|\w+\s*\())`)

// partBraces puts spaces between such braces, in all MDX at or below a key.
func partBraces(key string, n *node) *node {
	if !n.HasTemplates() {
		return n
	}
	parted := *n
	if _, isText := n.Scalar.(string); isText && strings.Contains(key, "mdx") {
		parted.Text = nestedSets.ReplaceAllStringFunc(n.Text, func(match string) string { return strings.ReplaceAll(match, "{", "{ ") })
		parted.Scalar = parted.Text
	}
	parted.Items = slices.Clone(n.Items)
	for i, item := range n.Items {
		if n.Kind == yamlfile.Mapping {
			key = n.Keys[i].Text
		}
		parted.Items[i] = partBraces(key, item)
	}
	return &parted
}

// passOver refuses a key that the task does not have, unless it is one of Bedrock's that changes nothing here.
func (l *loader) passOver(d *draft, key, value *node, known []string, isDefault bool) {
	limit, isLimited := tasks.BedrockLimits[key.Text]
	name := cmp.Or(tasks.BedrockNames[key.Text], key.Text)
	ofAnother := slices.ContainsFunc(tasks.All, func(t *tasks.Type) bool {
		return t.Queue == tasks.TM1Queue && slices.Contains(keyNames(t.Fields()), name)
	})
	isOff := value.IsNull() || value.Scalar == false
	switch {
	case slices.Contains(tasks.BedrockIdle, key.Text), ofAnother && (isOff || isDefault):
	case name == "check_missing_elements": // Bedrock takes it for a table too
	case isLimited && !value.IsNull() && !slices.Contains(limit.Allowed, strings.ToLower(value.Text)):
		l.problems.Add(key.Place, "%s cannot be used: %s", key.Text, limit.Instead)
	case isLimited:
	case ofAnother:
		l.problems.Add(key.Place, "%s does not apply to %s", key.Text, d.Type)
	default:
		all := slices.Concat(known, tasks.BedrockIdle, slices.Sorted(maps.Keys(tasks.BedrockNames)))
		l.problems.Add(key.Place, "unknown key %q%s", key.Text, l.hint(key.Text, all))
	}
}

// readTM1 checks what no single key of a TM1 task shows, and lets the task use its connections.
func (l *loader) readTM1(d *draft) {
	for _, choice := range [][]string{{"data_mdx_template", "data_mdx"}, {"sql_query_template", "sql_query", "sql_table_name"}, {"source_directory", "source_csv_file_path"}} {
		if !slices.Contains(keyNames(d.Kind.Fields()), choice[0]) {
			continue
		} else if given := l.needsOneOf(d, choice...); len(given) > 1 {
			l.problems.Add(d.fields[given[1]].Place, "give %s or %s, not both", given[0], given[1])
		}
	}
	if Is[tasks.TM1FromSQL](d.Task) || Is[tasks.TM1ToSQL](d.Task) {
		l.needsOneOf(d, "sql_connection")
	}
	if Is[tasks.TM1CopyElements](d.Task) {
		l.needsOneOf(d, "param_set_mdx_list")
	}
	if slices.Contains(keyNames(d.Kind.Fields()), "clear_whole_cube") && d.fields["target_clear_set_mdx_list"] == nil && d.fields["clear_whole_cube"] == nil &&
		(d.fields["clear_target"] == nil || d.fields["clear_target"].Scalar == true) && !l.misspelt(d, tasks.Field{Name: "target_clear_set_mdx_list"}) {
		l.problems.Add(d.key.Place, "task %s needs target_clear_set_mdx_list, or else `clear_whole_cube: true` or `clear_target: false`", d.Name)
	}
	d.Connection = tasks.FieldsOf(reflect.TypeFor[tasks.TM1Task]())[0].Default
	if d.fields["tm1_connection"] != nil {
		d.Connection = d.fields["tm1_connection"].Text
	}
	others := []*node{d.fields["sql_connection"], d.fields["target_tm1_connection"]}
	if shared := d.fields["shared_mapping"]; shared != nil {
		others = append(others, l.readMappingEntry(shared, false)...)
	}
	if steps := d.fields["mapping_steps"]; steps != nil {
		for _, step := range steps.Elements() {
			others = append(others, l.readMappingEntry(step, true)...)
		}
	}
	for _, id := range others {
		if id != nil {
			d.useConnection(id.Text)
		}
	}
	d.noteSources(d.Uses.Connections)
	d.useConnection(d.Connection)
}

// readMappingEntry checks a step or the shared mapping, and returns the connections that it names.
func (l *loader) readMappingEntry(n *node, isStep bool) []*node {
	known, step := mapping.Keys(mapping.SourceKind), (*mapping.Step)(nil)
	if isStep {
		known = mapping.Keys(mapping.StepKind, mapping.SourceKind)
		step = &mapping.Step{}
	}
	before := len(l.problems)
	for i, key := range n.Keys {
		if !n.Items[i].IsNull() && !slices.Contains(known, key.Text) {
			l.problems.Add(key.Place, "unknown key %q%s", key.Text, l.hint(key.Text, known))
		}
	}
	if len(l.problems) == before && !n.HasTemplates() {
		source, err := mapping.Parse(n.Value(false), step, &template.Context{}, "")
		if err == nil && source.Inline != nil {
			_, err = mapping.Inline(source.Inline)
		}
		if err != nil {
			l.problems.Add(n.Place, "%v", err)
		}
	}
	return []*node{n.Get("tm1_service"), n.Get("sql_engine")}
}
