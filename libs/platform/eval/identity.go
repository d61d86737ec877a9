package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// keepIdentities gives the items of a new list the identities that they had before the task was cleared.
func (e *Evaluator) keepIdentities(ctx context.Context, former *record.FormerList, list *record.List) error {
	old, err := e.readList(ctx, former.List)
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
// was is looked for by a text that only it has, then by its first value. A list of made-up names,
// which has the same length as before but nothing in common, goes by position.
func matchItems(items []json.RawMessage, previous, absent []record.KnownItem) ([]record.Identity, []record.KnownItem) {
	known := slices.Concat(previous, absent)
	m := matcher{items: items, known: known, matches: map[int]int{}, taken: make([]bool, len(known))}
	m.matchBy(func(item json.RawMessage) string { return string(item) })
	m.matchByOwnText()
	m.matchBy(firstValue)
	if len(m.matches) == 0 && len(items) == len(previous) && slices.ContainsFunc(items, hasMadeUpName) {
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

// matchByOwnText pairs the items and known items that are left and share a text that no other has, such as
// a file's name or a region. It outlasts a change of their details, such as a row's number or a count.
func (m *matcher) matchByOwnText() {
	if len(m.matches) == min(len(m.items), len(m.known)) {
		return
	}
	knownItems := make([]json.RawMessage, len(m.known))
	for i, known := range m.known {
		knownItems[i] = known.Item
	}
	before := ownersOfTexts(knownItems)
	now := ownersOfTexts(m.items)
	for position, item := range m.items {
		for _, text := range textsOf(item) {
			i, isKnown := before[text]
			_, matched := m.matches[position]
			isUnique := isKnown && i != shared && now[text] != shared
			if !matched && isUnique && !m.taken[i] {
				m.matches[position] = i
				m.taken[i] = true
			}
		}
	}
}

// A placedText is a text in an item, with its place among the item's values.
type placedText struct {
	place int
	text  string
}

// shared stands for the owner of a text that several items have.
const shared = -1

// ownersOfTexts returns, for each text in the items, the index of the one that has it.
func ownersOfTexts(items []json.RawMessage) map[placedText]int {
	owners := map[placedText]int{}
	for i, item := range items {
		for _, text := range textsOf(item) {
			if _, seen := owners[text]; seen {
				owners[text] = shared
			} else {
				owners[text] = i
			}
		}
	}
	return owners
}

func textsOf(item json.RawMessage) (texts []placedText) {
	for place, value := range valuesOf(item) {
		if text, isText := value.(string); isText {
			texts = append(texts, placedText{place: place, text: baseName(text)})
		}
	}
	return texts
}

// firstValue is an item's usual key, such as a file's name or a row's id.
func firstValue(item json.RawMessage) string {
	values := valuesOf(item)
	if len(values) == 0 {
		return string(item)
	}
	return baseName(fmt.Sprint(values[0]))
}

// madeUpName matches what programs call their temporary files and their ids.
var madeUpName = regexp.MustCompile(`(?i)te?mp|\d{9}|(\d[a-z]+){2}\d|\d[0-9a-f]*[a-f][0-9a-f]{6}|[a-f][0-9a-f]{6}-`)

// hasMadeUpName reports whether an item's name may differ each time, though its content does not.
func hasMadeUpName(item json.RawMessage) bool { return madeUpName.MatchString(firstValue(item)) }

// valuesOf lists the plain values in an item, at any depth, in the order in which they are written.
func valuesOf(item json.RawMessage) []any {
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.UseNumber()
	return appendValues(nil, decoder)
}

// appendValues reads one JSON value. Items are valid JSON, so the decoder gives no errors.
func appendValues(values []any, decoder *json.Decoder) []any {
	token, _ := decoder.Token()
	opener, isNested := token.(json.Delim)
	if !isNested {
		return append(values, token)
	}
	for decoder.More() {
		if opener == '{' {
			_, _ = decoder.Token() // the key
		}
		values = appendValues(values, decoder)
	}
	_, _ = decoder.Token() // the closing bracket
	return values
}

// baseName returns the last part of a URL or of a file's path, and any other text as it is.
// A download may have a folder of its own in each attempt, and a signed URL a query of its own.
func baseName(text string) string {
	if strings.Contains(text, "://") {
		address, _, _ := strings.Cut(text, "?")
		return path.Base(address)
	}
	if path.Ext(text) != "" {
		return path.Base(text)
	}
	return text
}
