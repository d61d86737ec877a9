package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"
)

const asterisks = "***"

// A Mask keeps the secrets that one task has read out of what it shows. The zero value has none.
type Mask struct {
	// All have the longest first: one secret may hold another, and hiding the short one would leave the rest to see.
	hidden, guarded, concealed []string
	// passedOn has the concealed secrets that the task has passed on beside its output.
	passedOn []string
}

// Hide adds secrets for Redact. Text may be cut at any line, so one of several is hidden line by line.
func (m *Mask) Hide(secrets ...string) {
	m.hidden = withLines(m.hidden, secrets, func(string) bool { return true })
}

// KeepOutOfOutput is Hide for secrets that must also stay out of data, as far as they can be told from it.
func (m *Mask) KeepOutOfOutput(secrets ...string) {
	m.Hide(secrets...)
	m.guarded = withLines(m.guarded, secrets, distinctive)
}

// withLines never changes list in place, so a copy of a Mask stays as it was.
func withLines(list, secrets []string, wanted func(string) bool) []string {
	list = slices.Clone(list)
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			line = strings.TrimRight(line, "\r\n")
			if strings.TrimSpace(line) != "" && wanted(line) && !slices.Contains(list, line) {
				list = append(list, line)
			}
		}
	}
	slices.SortFunc(list, func(a, b string) int { return len(b) - len(a) })
	return list
}

// distinctive reports whether data is unlikely to hold text by chance, as it may a word or a number.
func distinctive(text string) bool {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	isMixed := strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, notLetter)
	return len(text) >= 16 || len(text) >= 8 && isMixed
}

// Longest is the length in bytes of the longest secret.
func (m *Mask) Longest() int {
	if len(m.hidden) == 0 {
		return 0
	}
	return len(m.hidden[0])
}

// CutAfter returns where to cut text so that no secret is split: at, or the end of one that lies across it.
func (m *Mask) CutAfter(text []byte, at int) int {
	cut := at
	for _, secret := range m.hidden {
		from, to := max(at-len(secret)+1, 0), min(at+len(secret)-1, len(text))
		if i := bytes.Index(text[from:to], []byte(secret)); i >= 0 {
			cut = max(cut, from+i+len(secret))
		}
	}
	return cut
}

// Redact replaces all secrets with asterisks.
func (m *Mask) Redact(text string) string { return replace(text, m.hidden) }

// RedactData replaces only those that are guarded.
func (m *Mask) RedactData(text string) string { return replace(text, m.guarded) }

func replace(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, asterisks)
	}
	return text
}

// RedactError is Redact for an error's text.
func (m *Mask) RedactError(err error) error {
	if err == nil || len(m.hidden) == 0 {
		return err
	}
	return &redactedError{m.Redact(err.Error()), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

// unescaped takes away all that escaping for SQL may add or double.
var unescaped = strings.NewReplacer("'", "", `"`, "", `\`, "", "`", "", "]", "", "\r", "", "\n", "")

// Reveals reports whether SQL holds a secret, even an escaped one.
func (m *Mask) Reveals(sql string) bool {
	sql = unescaped.Replace(sql)
	return slices.ContainsFunc(m.hidden, func(secret string) bool { return strings.Contains(sql, unescaped.Replace(secret)) })
}

// ErrShown refuses a value that would be stored as it is.
var ErrShown = errors.New("it holds a secret, which anyone who sees the run could read; " +
	"pass on the name of the variable or connection, and read it in the task that needs it")

// Check returns ErrShown if a JSON document holds a guarded secret.
func (m *Mask) Check(document []byte) error {
	for _, secret := range m.guarded {
		for _, escapeHTML := range []bool{false, true} {
			var quoted bytes.Buffer
			encoder := json.NewEncoder(&quoted)
			encoder.SetEscapeHTML(escapeHTML)
			_ = encoder.Encode(secret) // any string can be
			if bytes.Contains(document, quoted.Bytes()[1:quoted.Len()-len("\"\n")]) {
				return ErrShown
			}
		}
	}
	return nil
}
