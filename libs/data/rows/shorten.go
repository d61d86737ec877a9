package rows

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// shortestLimit is the fewest bytes that any database allows in a name.
const shortestLimit = 63

// ShortenNames cuts each name that does not fit, and ends it in a hash of the whole. So it stays apart from others
// that start alike, and is the same whatever else the file has. Tables keep these names, so they must never change.
func ShortenNames(names []string, fits func(string) bool) []string {
	shortened := slices.Clone(names)
	for i, name := range names {
		if fits(name) {
			continue
		}
		suffix := hashSuffix(foldName(name))
		isTaken := slices.ContainsFunc(shortened[:i], func(other string) bool { return strings.HasSuffix(other, suffix) })
		if isTaken { // by a name that differs only in letter case
			suffix = hashSuffix(fmt.Sprintf("%q", name))
		}
		end := 0
		for end < len(name) {
			_, size := utf8.DecodeRuneInString(name[end:])
			if !fits(name[:end+size] + suffix) {
				break
			}
			end += size
		}
		shortened[i] = strings.TrimSpace(name[:end]) + suffix
	}
	return shortened
}

func hashSuffix(name string) string { return fmt.Sprintf("_%08x", uint32(xxhash.Sum64String(name))) }

// matchShortened goes on from [MatchNames], and pairs long names on either side with their shortened forms.
func matchShortened(names, candidates []string, matches []int, matched []bool) {
	if !slices.Contains(matches, -1) {
		return
	}
	suffixes := make([]string, len(candidates))
	for j, candidate := range candidates {
		suffixes[j] = suffixIfLong(candidate)
	}
	for i, name := range names {
		suffix := suffixIfLong(name)
		for j := 0; matches[i] < 0 && j < len(candidates); j++ {
			isPair := suffix != "" && strings.HasSuffix(candidates[j], suffix) || suffixes[j] != "" && strings.HasSuffix(name, suffixes[j])
			if isPair && !matched[j] {
				matches[i] = j
				matched[j] = true
			}
		}
	}
}

func suffixIfLong(name string) string {
	if len(name) <= shortestLimit {
		return ""
	}
	return hashSuffix(foldName(name))
}
