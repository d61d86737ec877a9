package arrival

import (
	"path"
	"strings"
	"unicode"
)

// moves recognises a file that was archived where the pattern matches it again, which would otherwise go round for
// ever. It has the paths of the files that have just gone missing, by their versions and their names' stems.
type moves map[stemAtVersion]string

type stemAtVersion struct{ stem, version string }

func (m moves) add(from, version string) {
	name := path.Base(from)
	m[stemAtVersion{strings.TrimSuffix(name, path.Ext(name)), version}] = from
}

// originOf returns the missing file that a new one seems to be, if any. The two have the same version,
// and the new name has the old one's stem as whole words, as done/a.csv and a.done.csv have that of a.csv.
func (m moves) originOf(to, version string) string {
	if len(m) == 0 {
		return ""
	}
	name := path.Base(to)
	starts, ends := []int{0}, []int{len(name)}
	for i, r := range name {
		if r < unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			starts = append(starts, i+1)
			ends = append(ends, i)
		}
	}
	for _, start := range starts {
		for _, end := range ends {
			if from := m[stemAtVersion{name[start:max(start, end)], version}]; from != "" {
				return from
			}
		}
	}
	return ""
}
