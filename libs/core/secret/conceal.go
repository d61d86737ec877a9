package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Conceal is Hide for secrets that a task's output may hold: a token that later tasks need, or a
// password that data could match by chance. Such an output is stored and passed on unchanged, with
// the list that ConcealedIn gives. Whoever shows it applies MaskJSON.
func (m *Mask) Conceal(secrets ...string) {
	m.Hide(secrets...)
	m.concealed = withLines(m.concealed, secrets, func(string) bool { return true })
}

// NotePassedOn takes a JSON document that later tasks can read beside the task's output.
func (m *Mask) NotePassedOn(document []byte) { m.passedOn = m.ConcealedIn(document) }

// ConcealedIn lists those of the concealed secrets that a JSON document holds, or that have been passed on.
func (m *Mask) ConcealedIn(document []byte) []string {
	hasEscapes := len(m.concealed) > 0 && bytes.ContainsRune(document, '\\')
	if !hasEscapes && !slices.ContainsFunc(m.concealed, func(secret string) bool { return bytes.Contains(document, []byte(secret)) }) {
		return m.passedOn
	}
	found := m.passedOn
	rewriteScalars(document, func(text string) string {
		for _, secret := range m.concealed {
			if maskWord(text, secret) != text {
				found = record.MergeConcealed(found, []string{secret})
			}
		}
		return text
	})
	return found
}

// MaskJSON returns a JSON document with asterisks in place of secrets. Past [record.MaxConcealed] of
// them, the rest are only looked for as whole values.
func MaskJSON(document []byte, secrets []string) []byte {
	if len(secrets) == 0 {
		return document
	}
	whole := make(map[string]bool, len(secrets))
	for _, secret := range secrets {
		whole[secret] = true
	}
	within := slices.Clone(secrets[:min(len(secrets), record.MaxConcealed)])
	slices.SortFunc(within, func(a, b string) int { return len(b) - len(a) })
	return rewriteScalars(document, func(text string) string {
		if whole[text] {
			return asterisks
		}
		for _, secret := range within {
			text = maskWord(text, secret)
		}
		return text
	})
}

// maskWord replaces a secret in text. A short one only counts where it is not part of a longer word.
func maskWord(text, secret string) string {
	const shortest, unlikelyPart = 3, 8
	switch {
	case text == secret:
		return asterisks
	case len(secret) < shortest || !strings.Contains(text, secret):
		return text
	case len(secret) >= unlikelyPart:
		return strings.ReplaceAll(text, secret, asterisks)
	}
	pieces := strings.Split(text, secret)
	var masked strings.Builder
	for i, piece := range pieces[:len(pieces)-1] {
		before, _ := utf8.DecodeLastRuneInString(piece)
		after, _ := utf8.DecodeRuneInString(pieces[i+1])
		masked.WriteString(piece)
		if isWordPart(before) || isWordPart(after) {
			masked.WriteString(secret)
		} else {
			masked.WriteString(asterisks)
		}
	}
	return masked.String() + pieces[len(pieces)-1]
}

func isWordPart(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// scalar matches, in valid JSON, each string and each number.
var scalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// rewriteScalars passes each key, string and number of a JSON document through edit, and keeps all else as it is.
func rewriteScalars(document []byte, edit func(text string) string) []byte {
	// A shorter number is a count or a status far more often than a password.
	const shortestNumber = 4
	return scalar.ReplaceAllFunc(document, func(written []byte) []byte {
		text := string(bytes.Trim(written, `"`))
		if bytes.ContainsRune(written, '\\') {
			_ = json.Unmarshal(written, &text) // the document is valid
		}
		if written[0] != '"' && len(written) < shortestNumber {
			return written
		}
		edited := edit(text)
		if edited == text {
			return written
		}
		quoted, _ := json.Marshal(edited) // any string can be
		return quoted
	})
}
