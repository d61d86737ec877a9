package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// checkFailure compares an error, and the stage that gave it, with a case's `stage` and `reason`.
func checkFailure(wanted template.Value, stage string, err error) error {
	wantedStage, reason := template.Value(nil), wanted
	if details, ok := wanted.(*template.Dict); ok {
		wantedStage, _ = details.Get("stage")
		reason, _ = details.Get("reason")
	}
	reasonText, _ := reason.(string)
	switch {
	case wantedStage == nil && reasonText == "":
		return errors.New("its error needs a stage or a reason")
	case wantedStage != nil && wantedStage != stage:
		return fmt.Errorf("it failed in %s, and should in %s: %w", stage, wantedStage, err)
	case reasonText != "" && !givesReason(err.Error(), reasonText):
		return fmt.Errorf("it should fail for %q, and did for: %w", reasonText, err)
	}
	return nil
}

// phrases has Sluice's words for each kind of reason.
var phrases = map[string]string{"no mapping": "no mapping", "ambiguous mapping": "is ambiguous", "unknown column": "has no column"}

// givesReason reports whether a message tells of the reason, which is in other words. It must have each name
// and number of the reason, and be of the same kind or, if the kind is not known, share a long word with it.
func givesReason(message, reason string) bool {
	const longWord = 4
	said, sharesWord := wordsOf(strings.ToLower(message)), false
	for i, word := range wordsOf(reason) {
		found := slices.Contains(said, strings.ToLower(word))
		isName := strings.ContainsFunc(word, unicode.IsDigit) || i > 0 && strings.ContainsFunc(word, unicode.IsUpper)
		if isName && !found {
			return false
		}
		sharesWord = sharesWord || found && (isName || len(word) >= longWord)
	}
	for kind, phrase := range phrases {
		if strings.HasPrefix(strings.ToLower(reason), kind) {
			return strings.Contains(message, phrase)
		}
	}
	return sharesWord
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
