package record

import (
	"regexp"
	"strings"
)

// TerminalCodes is a regular expression, for Go and for Postgres, of the codes by which a program colours its output.
const TerminalCodes = "\x1b[[][0-?]*[ -/]*[@-~]"

var terminalCodes = regexp.MustCompile(TerminalCodes)

// WithoutTerminalCodes gives a task's log or error as it is shown.
func WithoutTerminalCodes(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return terminalCodes.ReplaceAllString(text, "")
}
