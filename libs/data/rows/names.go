package rows

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// NameApart names empty headers column_1, column_2 by position, and repeated
// ones id, id_2, without taking a name that the file uses.
func NameApart(names []string) {
	written, given := map[string]bool{}, map[string]int{}
	for _, name := range names {
		written[name] = true
	}
	for i, name := range names {
		base := cmp.Or(name, fmt.Sprintf("column_%d", i+1))
		candidate := base
		for n := max(2, given[base]+1); given[candidate] > 0 || written[candidate] && candidate != name; n++ {
			candidate = fmt.Sprintf("%s_%d", base, n)
			given[base] = max(given[base], n-1)
		}
		names[i] = candidate
		given[candidate] = 1
	}
}

// Names lists the names of some columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// ByColumn returns the entries of a task's option by the index of the column that each
// names. One that names no column is an error, unless option is empty.
func ByColumn[V any](names []string, entries map[string]V, option string) (map[int]V, error) {
	keys := slices.Sorted(maps.Keys(entries))
	found := make(map[int]V, len(keys))
	for k, i := range MatchNames(keys, names) {
		if i >= 0 {
			found[i] = entries[keys[k]]
		} else if option != "" {
			return nil, Errorf("`%s` names %q, but the columns are %q", option, keys[k], names)
		}
	}
	return found, nil
}

func foldName(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// MatchNames pairs each of names with one of candidates: the one spelled the
// same or, failing that, an unmatched one that differs only in letter case, or
// of which one is the other as [ShortenNames] cuts it. It returns an index into candidates for each name, or -1.
func MatchNames(names, candidates []string) []int {
	matches := make([]int, len(names))
	for i := range matches {
		matches[i] = -1
	}
	matched := make([]bool, len(candidates))
	for _, key := range []func(string) string{strings.Clone, foldName} {
		free := make(map[string]int, len(candidates))
		for j, candidate := range slices.Backward(candidates) {
			if !matched[j] {
				free[key(candidate)] = j
			}
		}
		for i, name := range names {
			if j, ok := free[key(name)]; ok && matches[i] < 0 && !matched[j] {
				matches[i] = j
				matched[j] = true
			}
		}
	}
	matchShortened(names, candidates, matches, matched)
	return matches
}

// Find returns the index of the column that each name stands for, in any letter case. One that is missing is an error of the option's.
func Find(names []string, columns []Column, option string) ([]int, error) {
	all := Names(columns)
	indexes := MatchNames(names, all)
	for i, index := range indexes {
		if index < 0 {
			return nil, Errorf("`%s` names %q, but the columns are %q", option, names[i], all)
		}
	}
	return indexes, nil
}
