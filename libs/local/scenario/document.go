package scenario

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

type node = yamlfile.Node

// A document takes the values of a scenario file, and gathers what is wrong with them.
type document struct{ problems yamlfile.Problems }

func (d *document) refuse(n *node, format string, args ...any) {
	d.problems.Add(n.Place, format, args...)
}

// An entry is a key of a mapping, and its value.
type entry struct{ key, value *node }

// entries takes null as an empty mapping.
func (d *document) entries(n *node, what string) (all []entry) {
	if n.Kind != yamlfile.Mapping && !n.IsNull() {
		d.refuse(n, "%s must be a mapping of names to values", what)
	}
	for i, key := range n.Keys {
		all = append(all, entry{key, n.Items[i]})
	}
	return all
}

// A key is one that a mapping may have, and what reads its value.
type key struct {
	name string
	read func(*node)
}

// mapping reads the keys that n has, in the order in which they are listed here, and refuses others.
func (d *document) mapping(n *node, what string, keys ...key) {
	entries := d.entries(n, what)
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
		if at := slices.IndexFunc(entries, func(e entry) bool { return e.key.Text == k.name }); at >= 0 {
			k.read(entries[at].value)
		}
	}
	for _, e := range entries {
		d.oneOf(e.key, "key", names...)
	}
}

// elements takes a lone value as a list of one, and null as a list of none.
func elements(n *node) []*node {
	if n.IsNull() {
		return nil
	}
	return n.Elements()
}

// text is a scalar as it was written.
func (d *document) text(n *node) string {
	if n.IsNull() || n.Text == "" {
		d.refuse(n, "expected some text")
	}
	return n.Text
}

func (d *document) oneOf(n *node, what string, known ...string) string {
	if !slices.Contains(known, n.Text) && !d.problems.Full() {
		d.refuse(n, "unknown %s %q%s", what, n.Text, tasks.SuggestOrList(n.Text, known))
	}
	return n.Text
}

func (d *document) flag(n *node) bool {
	if !strings.EqualFold(n.Text, "true") && !strings.EqualFold(n.Text, "false") {
		d.refuse(n, "expected true or false, not %q", n.Text)
	}
	return strings.EqualFold(n.Text, "true")
}

func (d *document) count(n *node) int {
	count, err := strconv.ParseUint(n.Text, 10, 31)
	if err != nil {
		d.refuse(n, "expected a whole number from 0, not %q", n.Text)
	}
	return int(count)
}

func (d *document) duration(n *node) time.Duration {
	duration, err := schedule.ParseDuration(strings.TrimSpace(n.Text))
	if err != nil {
		d.refuse(n, "%v", err)
	}
	return duration
}
