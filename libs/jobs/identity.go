package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/record"
)

// keepIdentities gives the items of a new list the identities that they had before the task was cleared.
func (d *Doer) keepIdentities(ctx context.Context, former *record.FormerList, list *record.List) error {
	old, err := d.readList(ctx, former.List)
	if err != nil {
		return fmt.Errorf("only the list from before the clear tells which items have written, so mark the task or start a new run: %w", err)
	}
	known := make([]record.KnownItem, len(old.Items))
	for position, item := range old.Items {
		identity := old.Identity(position)
		identity.Reapplied += former.Reapplied[position]
		if child := former.Children[position]; child != nil {
			identity.Child = child
		}
		known[position] = record.KnownItem{Item: item, Identity: identity}
	}
	list.Identities, list.Absent = matchItems(list.Items, known, old.Absent)
	return nil
}

// matchItems finds each item among those of the previous list and those that had left an earlier one.
// It returns the items' identities, and the known items that the new list lacks.
//
// A match costs nothing when it is wrong: the ledger compares what the item would write, and stops
// the task if that differs. A missed match would write twice. So an item that is not there as it
// was is looked for by its name, and a list that has the same length but nothing in common, as one
// of random file names would, goes by position.
func matchItems(items []json.RawMessage, previous, absent []record.KnownItem) ([]record.Identity, []record.KnownItem) {
	known := slices.Concat(previous, absent)
	m := matcher{items: items, known: known, matches: map[int]int{}, taken: make([]bool, len(known))}
	m.matchBy(func(item json.RawMessage) string { return string(item) })
	m.matchBy(nameOf)
	if len(m.matches) == 0 && len(items) == len(previous) {
		m.matchBy(func(json.RawMessage) string { return "" })
	}

	identities := make([]record.Identity, len(items))
	nextNumber := len(known) // every number so far is that of a known item
	for position := range items {
		if match, found := m.matches[position]; found {
			identities[position] = known[match].Identity
		} else {
			identities[position] = record.Identity{Number: nextNumber}
			nextNumber++
		}
	}
	var left []record.KnownItem
	for i, item := range known {
		if !m.taken[i] {
			left = append(left, item)
		}
	}
	return identities, left
}

type matcher struct {
	items []json.RawMessage
	known []record.KnownItem
	// matches has, by an item's position, the index of its known item. taken marks those indexes.
	matches map[int]int
	taken   []bool
}

// matchBy pairs, in order, the items and known items that are left and have the same key.
func (m *matcher) matchBy(key func(json.RawMessage) string) {
	free := map[string][]int{}
	for i, known := range m.known {
		if !m.taken[i] {
			k := key(known.Item)
			free[k] = append(free[k], i)
		}
	}
	for position, item := range m.items {
		if _, matched := m.matches[position]; matched {
			continue
		}
		k := key(item)
		if candidates := free[k]; len(candidates) > 0 {
			m.matches[position] = candidates[0]
			m.taken[candidates[0]] = true
			free[k] = candidates[1:]
		}
	}
}

// nameOf is the part of an item that outlasts a change of its details: the first value of a
// mapping or a list, such as a file's name or a row's key, and of a URL the last part of its path.
func nameOf(item json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return string(item)
		}
		switch token {
		case json.Delim('{'):
			_, _ = decoder.Token() // the first key; an error shows at its value
		case json.Delim('['):
		default:
			return lastPartOfURL(fmt.Sprint(token))
		}
	}
}

// lastPartOfURL returns any other text as it is. A fetched file's URL has a folder of its own in
// each attempt, and a signed URL a query of its own.
func lastPartOfURL(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	path, _, _ := strings.Cut(text, "?")
	return path[strings.LastIndex(path, "/")+1:]
}
