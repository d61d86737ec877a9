package operator

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

var (
	definition = regexp.MustCompile(`(?m)^(?:async +)?def +(\w+)`)
	hidesNames = regexp.MustCompile(`import\s*\*|def __getattr__|globals\(\)`)
)

// CheckCallable refuses a function that a Python file surely does not have: one that it never mentions.
func CheckCallable(source, file, callable string) error {
	first, _, _ := strings.Cut(callable, ".")
	if wholeWord(first).MatchString(source) || hidesNames.MatchString(source) {
		return nil
	}
	var defined []string
	for _, match := range definition.FindAllStringSubmatch(source, -1) {
		defined = append(defined, match[1])
	}
	return fmt.Errorf("%s has no function %q%s", file, callable, tasks.SuggestOrList(callable, defined))
}

// wholeWord matches the word as its first group.
func wholeWord(word string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\W)(` + regexp.QuoteMeta(strings.ToValidUTF8(word, "")) + `)(?:\W|$)`)
}
