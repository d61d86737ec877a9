package bash

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	// plainCharacters mean nothing to a shell in the middle of a word, however often it reads them.
	plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,/:@%+"
	// nothing expands to no text. In a here-document it keeps a value from being read
	// as the delimiter, as indentation, or as the rest of a variable's name.
	nothing = "${0+}"
	advice  = "; pass it in env or as an argument, or add | raw if it is trusted"
)

var (
	integer             = regexp.MustCompile(`^-?[0-9]+$`)
	hereDocumentEscaper = strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`", "\n", "\n"+nothing)
)

func only(characters, text string) bool { return strings.Trim(text, characters) == "" }

// quote writes a value for its position, given the script before it and the text after it.
func (at position) quote(value, before, after string) (string, error) {
	if at.quoting == comment {
		return dollarQuote(strings.ReplaceAll(value, "\x00", "")), nil
	}
	if err := errors.Join(at.checkValue(value), at.checkLeadIn(before)); err != nil {
		return "", err
	}
	simple := only(plainCharacters+" ", value)
	word := "'" + value + "'"
	if !simple {
		word = dollarQuote(value)
	}
	switch {
	case at.arithmetic && at.quoting == bare && at.inExpansion && value[0] == '-':
		return " " + value, nil // ${x:-1} would be a default
	case at.arithmetic, at.quoting == quotedHereDocument, at.quoting == singleQuotes && simple:
		return value, nil
	case at.quoting == hereDocument:
		return nothing + hereDocumentEscaper.Replace(value), nil
	case at.quoting == singleQuotes:
		return "'" + word + "'", nil
	case at.quoting == dollarQuotes:
		return "'" + word + "$'", nil
	case at.quoting == doubleQuotes && simple:
		return `""` + value, nil // the quotes end a variable's name before the value
	case at.quoting == doubleQuotes:
		return `"` + word + `"`, nil
	case at.inExpansion:
		return `"` + value + `"`, nil
	case integer.MatchString(value) && inSequence(before, after):
		return value, nil
	default:
		return word, nil
	}
}

// inSequence reports whether a value is a bound in {1..10}, which quotes would switch off.
func inSequence(before, after string) bool {
	isFirst := strings.HasSuffix(before, "{") && strings.HasPrefix(after, "..")
	isLater := strings.HasSuffix(before, "..") && (strings.HasPrefix(after, "}") || strings.HasPrefix(after, ".."))
	return isFirst || isLater
}

func (at position) checkValue(value string) error {
	inHereDocument := at.quoting == hereDocument || at.quoting == quotedHereDocument
	switch {
	case at.quoting == unplaced:
		return errors.New("a value cannot stand here, where bash takes a name or a delimiter; add | raw if it is trusted")
	case at.refusal != "":
		return errors.New(at.refusal)
	case strings.ContainsRune(value, 0):
		return errors.New("bash cannot hold this value, which has a NUL character")
	case at.arithmetic && !integer.MatchString(value):
		return fmt.Errorf("a value in bash's arithmetic must be a whole number, not %.40q", value)
	case at.reread != "" && (value == "" || !only(plainCharacters, value)):
		return fmt.Errorf("a value %s is read again as code, so it must be one plain word, not %.40q%s", at.reread, value, advice)
	case at.inFormat && strings.ContainsAny(value, `%\[`):
		return fmt.Errorf("printf would take %.40q for part of its format; write %%s there, and the value after the format", value)
	case at.inExpansion && !only(plainCharacters+" ", value):
		return fmt.Errorf("a value inside ${…} may only have plain words, not %.40q%s", value, advice)
	case inHereDocument && strings.ContainsAny(value, "\x01\x7f"):
		return errors.New("bash cannot keep the control characters of this value in a here-document" + advice)
	default:
		return nil
	}
}

// checkLeadIn refuses a value whose quoting the character before it would undo.
func (at position) checkLeadIn(before string) error {
	if at.quoting == quotedHereDocument || at.quoting == singleQuotes && !at.enclosed && !at.inExpansion {
		return nil
	}
	backslashes := func(text string) int { return len(text) - len(strings.TrimRight(text, `\`)) }
	if count := backslashes(before); count%2 == 1 || count > 0 && at.enclosed && at.quoting != hereDocument {
		return errors.New(`a value cannot follow a backslash here; put the backslash in quotes of its own, as in '\'`)
	}
	for strings.HasSuffix(before, "\\\n") {
		before = strings.TrimSuffix(before, "\\\n")
	}
	rest, afterDollar := strings.CutSuffix(before, "$")
	escaped := backslashes(rest)%2 == 1 && (!at.enclosed || at.quoting == hereDocument)
	dollarExpands := at.quoting == bare || at.quoting == hereDocument || at.arithmetic
	if afterDollar && !escaped && dollarExpands {
		return errors.New(`a value cannot follow a $ here; write \$ for a dollar sign`)
	}
	return nil
}

// dollarQuote writes $'…' with every character that is not plain in hexadecimal. The
// result holds no quote, bracket or newline, so it also passes unchanged through
// backticks and here-documents.
func dollarQuote(value string) string {
	const digits = "0123456789abcdef"
	quoted := append(make([]byte, 0, len(value)+16), "$'"...)
	for _, c := range []byte(value) {
		if c == ' ' || strings.IndexByte(plainCharacters, c) >= 0 {
			quoted = append(quoted, c)
		} else {
			quoted = append(quoted, '\\', 'x', digits[c>>4], digits[c&15])
		}
	}
	return string(append(quoted, '\''))
}
