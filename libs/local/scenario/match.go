package scenario

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// maxShown is how many characters of a value a difference quotes.
const maxShown = 500

// match returns each place in which got is not what is wanted. A mapping may have further keys, and
// a list no further items. Text may differ in its spacing, and may be wanted as {contains: …}.
func match(what string, want, got template.Value) (differences []difference) {
	// Through JSON, tables and dates become what a scenario can express.
	if document, err := template.ToJSON(got); err == nil {
		got, _ = template.FromJSON(document)
	}
	return matchPlain(what, want, got)
}

func matchPlain(what string, want, got template.Value) (differences []difference) {
	text, gotText := got.(string)
	switch want := want.(type) {
	case *template.Dict:
		if part, ok := want.Get("contains"); ok && gotText && want.Len() == 1 {
			wanted, _ := template.Str(part)
			return compareContains(what, wanted, text)
		}
		if dict, ok := got.(*template.Dict); ok {
			return matchKeys(what, want, dict)
		}
	case *template.List:
		if list, ok := got.(*template.List); ok && len(list.Items()) == len(want.Items()) {
			for i, item := range want.Items() {
				differences = append(differences, matchPlain(fmt.Sprintf("%s[%d]", what, i), item, list.Items()[i])...)
			}
			return differences
		}
	case string:
		if gotText && collapseSpaces(want) == collapseSpaces(text) {
			return nil
		}
	default:
		if plainNumber(formatValue(want)) == plainNumber(formatValue(got)) {
			return nil
		}
	}
	return []difference{{what, show(want), show(got)}}
}

func matchKeys(what string, want, got *template.Dict) (differences []difference) {
	for _, key := range want.Keys() {
		wanted, _ := want.Get(key)
		if value, ok := got.Get(key); ok {
			differences = append(differences, matchPlain(what+"."+key, wanted, value)...)
		} else {
			differences = append(differences, difference{what + "." + key, show(wanted), "no such key in " + show(got)})
		}
	}
	return differences
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

var decimal = regexp.MustCompile(`^-?\d+\.\d+$`)

// plainNumber makes 12.50 and 12.5 the same, and 12.0 and 12.
func plainNumber(document string) string {
	if decimal.MatchString(document) {
		return strings.TrimSuffix(strings.TrimRight(document, "0"), ".")
	}
	return document
}

func formatValue(value template.Value) string {
	document, err := template.ToJSON(value)
	if err != nil {
		return err.Error()
	}
	return string(document)
}

func show(value template.Value) string {
	if characters := []rune(formatValue(value)); len(characters) > maxShown {
		return string(characters[:maxShown]) + "…"
	}
	return formatValue(value)
}
