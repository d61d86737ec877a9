package web

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sluice-workflows/sluice/libs/api"
	"github.com/sluice-workflows/sluice/services/gateway/internal/yamledit"
)

// A draft is a definition in the builder. Its text is all its state, and it need not be valid.
type draft struct{ *yamledit.Document }

func (d draft) names() (names []string) {
	for _, key := range d.Keys("tasks") {
		names = append(names, key.Value)
	}
	return names
}

func (d draft) text(path ...string) string {
	if n := d.Get(path...); n != nil {
		return n.Value
	}
	return ""
}

func (d draft) typeOf(task string) string {
	if own := d.text("tasks", task, "type"); own != "" {
		return own
	}
	return d.text("defaults", "type")
}

// needs lists what a task names under that key.
func (d draft) needs(task string) (needs []string) {
	for _, n := range yamledit.Elements(d.Get("tasks", task, "needs")) {
		needs = append(needs, n.Value)
	}
	return needs
}

func (d draft) setNeeds(task string, needs []string) error {
	switch {
	case slices.Equal(needs, d.needs(task)):
		return nil
	case len(needs) == 0:
		return d.Delete("tasks", task, "needs")
	default:
		return d.Set(yamledit.List(needs), "tasks", task, "needs")
	}
}

func (d draft) connect(from, to string) error {
	if names := d.names(); from == to || !slices.Contains(names, from) || !slices.Contains(names, to) || slices.Contains(d.needs(to), from) {
		return nil
	}
	return d.setNeeds(to, append(d.needs(to), from))
}

func (d draft) disconnect(from, to string) error {
	return d.setNeeds(to, slices.DeleteFunc(d.needs(to), func(name string) bool { return name == from }))
}

// reference is how a template names another task.
var reference = regexp.MustCompile(`\btasks(?:\.(\w+)|\[['"]([\w.-]+)['"]\])`)

// templatesIn visits the texts in a value that hold templates. A condition is one without any tags.
func templatesIn(n *yaml.Node, isCondition bool, visit func(*yaml.Node)) {
	if n.Kind == yaml.ScalarNode && (isCondition || strings.Contains(n.Value, "{{") || strings.Contains(n.Value, "{%")) {
		visit(n)
	}
	for _, item := range n.Content {
		templatesIn(item, false, visit)
	}
}

// blocks is the graph as far as the text shows it, for a draft that does not load.
func (d draft) blocks() (blocks []api.Block) {
	for _, name := range d.names() {
		block := api.Block{Name: name, Type: d.typeOf(name), Needs: d.needs(name)}
		for _, key := range d.Keys("tasks", name) {
			templatesIn(d.Get("tasks", name, key.Value), key.Value == "if", func(n *yaml.Node) {
				for _, match := range reference.FindAllStringSubmatch(n.Value, -1) {
					if other := match[1] + match[2]; !slices.Contains(block.Needs, other) {
						block.Needs = append(block.Needs, other)
					}
				}
			})
		}
		blocks = append(blocks, block)
	}
	return blocks
}

var notInName = regexp.MustCompile(`\W+`)

// add names the new task after its type, or its operator.
func (d draft) add(taskType, operator string) (name string, _ error) {
	body, stem := yamledit.Mapping(yamledit.Text("type"), yamledit.Text(taskType)), taskType
	if operator != "" {
		body.Content, stem = append(body.Content, yamledit.Text("name"), yamledit.Text(operator)), operator
	}
	stem = notInName.ReplaceAllString(stem, "_")
	name = stem
	for n := 2; d.Get("tasks", name) != nil; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	return name, d.Set(body, "tasks", name)
}

func (d draft) remove(task string) error {
	err := d.Delete("tasks", task)
	for _, other := range d.names() {
		if err == nil {
			err = d.disconnect(task, other)
		}
	}
	return err
}

// rename also changes the needs and the templates that name the task.
func (d draft) rename(task, to string) error {
	if to == "" || notInName.MatchString(to) {
		return fmt.Errorf("a task's name here is letters, digits and _, so it cannot be %q", to)
	} else if d.Get("tasks", to) != nil {
		return fmt.Errorf("there is a task %s already", to)
	}
	err := d.Rename(to, "tasks", task)
	for _, other := range d.names() {
		needs := d.needs(other)
		if i := slices.Index(needs, task); i >= 0 {
			needs[i] = to
			err = errors.Join(err, d.setNeeds(other, needs))
		}
		for _, key := range d.Keys("tasks", other) {
			value, changed := d.Get("tasks", other, key.Value), false
			templatesIn(value, key.Value == "if", func(n *yaml.Node) {
				n.Value = reference.ReplaceAllStringFunc(n.Value, func(found string) string {
					if match := reference.FindStringSubmatch(found); match[1]+match[2] != task {
						return found
					}
					changed = true
					return "tasks." + to
				})
			})
			if changed {
				err = errors.Join(err, d.Set(value, "tasks", other, key.Value))
			}
		}
	}
	return err
}

// taskAt returns the task that a line of the text belongs to, if any.
func (d draft) taskAt(line int) (task string) {
	section := ""
	for _, key := range d.Keys() {
		if key.Line <= line {
			section = key.Value
		}
	}
	for _, key := range d.Keys("tasks") {
		if section == "tasks" && key.Line <= line {
			task = key.Value
		}
	}
	return task
}
