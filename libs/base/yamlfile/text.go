package yamlfile

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text takes a file that is not YAML as one scalar.
func Text(name string, raw []byte) (*Node, Problems) {
	text, problems := decodeText(name, raw)
	return &Node{Place: Place{name, 1, 1}, Scalar: text, Text: text, lines: strings.Split(text, "\n")}, problems
}

// decodeText reads UTF-8, or UTF-16 after a byte-order mark, and ends every line with \n.
func decodeText(name string, raw []byte) (string, Problems) {
	// The library would replace what is wrong after a UTF-8 mark, where we refuse it.
	text, marked := strings.CutPrefix(string(raw), "\uFEFF")
	if !marked {
		var err error
		text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text)
		if err != nil {
			return "", Problems{{Place{name, 1, 1}, err.Error()}}
		}
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	for offset, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[offset:], string(utf8.RuneError)) {
			return "", Problems{{Place{name, 1, 1}.after(text[:offset]), "this is not UTF-8; save the file as UTF-8"}}
		}
	}
	return text, nil
}

// after is the place that follows text, if that starts at p.
func (p Place) after(text string) Place {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p.Line += strings.Count(text, "\n")
		p.Column = 1
		text = text[last+1:]
	}
	p.Column += utf8.RuneCountInString(text)
	return p
}
