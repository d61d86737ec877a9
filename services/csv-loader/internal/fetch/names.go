package fetch

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/data/archive"
)

// longestName leaves room for a number within what file systems allow.
const longestName = 200

// names holds, for each name given out, the last number tried for it. Letter case is
// left out, since some file systems ignore it.
type names map[string]int

// nameFor makes a name end as its file is packed, so that whoever gets the file can open it.
func nameFor(suggested string, packing archive.Packing) string {
	switch extension := path.Ext(suggested); archive.Packing(strings.ToLower(extension)) {
	case packing:
		return suggested
	case archive.Gzip, archive.Zip:
		suggested = strings.TrimSuffix(suggested, extension)
	}
	return suggested + string(packing)
}

// reserve makes a file's name of what a server or a URL suggests: sales.csv, then sales_2.csv.
func (n names) reserve(suggested string) string {
	name := suggested[strings.LastIndexAny(suggested, `/\`)+1:]
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(`:*?"<>|`, r) {
			return '_'
		}
		return r
	}, name)
	name = strings.ToValidUTF8(name[max(0, len(name)-longestName):], "")
	name = cmp.Or(strings.Trim(name, ". "), "download")
	if path.Ext(name) == "" {
		name += ".csv"
	}
	extension := path.Ext(strings.TrimSuffix(name, ".gz"))
	if strings.HasSuffix(name, ".gz") {
		extension += ".gz"
	}
	stem := strings.TrimSuffix(name, extension)
	first := strings.ToLower(name)
	for n[strings.ToLower(name)] > 0 {
		n[first]++
		name = fmt.Sprintf("%s_%d%s", stem, n[first], extension)
	}
	n[strings.ToLower(name)] = 1
	return name
}
