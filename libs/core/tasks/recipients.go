package tasks

import (
	"fmt"
	"net/mail"
	"reflect"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Recipients are mail addresses as the author wrote them: each entry has any number, between
// commas, semicolons or line breaks. They reach the handler as templates, so that a value
// within the author's text cannot add an address.
type Recipients []Code

// Set implements Setter. It checks the entries that are no templates, so that a wrong
// address shows on load, and not when the first alert is due.
func (r *Recipients) Set(v template.Value) error {
	if err := assignList(reflect.ValueOf(r).Elem(), v); err != nil {
		return err
	}
	for _, entry := range *r {
		if !template.HasTags(string(entry)) {
			if _, err := ParseAddresses(string(entry)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Addresses renders the entries. An entry that is one value and nothing else may give several
// addresses, as a list or as text. Any other value is one address, or a part of one.
func (r Recipients) Addresses(c *template.Context) (all []*mail.Address, err error) {
	for _, entry := range r {
		parsed, err := template.Parse(strings.TrimSpace(string(entry)))
		if err != nil {
			return nil, err
		}
		segments, err := parsed.Segments(c)
		if err != nil {
			return nil, err
		}
		addresses, err := addressesIn(segments)
		if err != nil {
			return nil, err
		}
		all = append(all, addresses...)
	}
	return all, nil
}

func addressesIn(segments []template.Segment) (all []*mail.Address, err error) {
	if len(segments) == 1 && segments[0].Kind == template.Data {
		var entries []string
		if value := segments[0].Value; value != nil {
			err = assignList(reflect.ValueOf(&entries).Elem(), value)
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			var addresses []*mail.Address
			addresses, err = ParseAddresses(entries[i])
			all = append(all, addresses...)
		}
		return all, err
	}
	var text, shape strings.Builder
	for _, s := range segments {
		text.WriteString(s.Text)
		if s.Kind == template.Literal {
			shape.WriteString(s.Text)
		} else {
			shape.WriteString(strings.Repeat(masked, len(s.Text)))
		}
	}
	return parseAddresses(text.String(), shape.String())
}

// ParseAddresses reads text that is no template.
func ParseAddresses(text string) ([]*mail.Address, error) { return parseAddresses(text, text) }

// masked stands for each byte of a value in a text's shape.
const masked = "\x00"

// parseAddresses reads punctuation only from shape, which is text with its values masked.
func parseAddresses(text, shape string) (addresses []*mail.Address, err error) {
	for text != "" {
		end := indexOutside(shape, ",;\n")
		if entry := strings.TrimSpace(text[:end]); entry != "" {
			address := parseAddress(text[:end], shape[:end])
			if address == nil {
				return nil, fmt.Errorf(`%.80q is not one address, such as ops@example.com or "Sales, Europe" <sales@example.com>`, entry)
			}
			addresses = append(addresses, address)
		}
		end = min(end+1, len(text))
		text = text[end:]
		shape = shape[end:]
	}
	return addresses, nil
}

// indexOutside finds the first of characters that is in neither quotes nor parentheses, or else the end.
func indexOutside(shape, characters string) int {
	var closer byte
	for i := 0; i < len(shape); i++ {
		switch c := shape[i]; {
		case closer == 0 && strings.IndexByte(characters, c) >= 0:
			return i
		case closer == 0 && c == '"':
			closer = '"'
		case closer == 0 && c == '(':
			closer = ')'
		case closer != 0 && c == '\\':
			i++
		case c == closer:
			closer = 0
		}
	}
	return len(shape)
}

var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// parseAddress reads `a@b`, `Name <a@b>` or `a@b (Name)`. It returns nil for anything else.
func parseAddress(text, shape string) *mail.Address {
	if strings.Trim(shape, masked+" \t\r") == "" {
		shape = text // a value that is the whole address may have a name
	}
	name, spec := "", text
	trimmed := strings.TrimRight(shape, " \t\r")
	if open := indexOutside(shape, "<"); open < len(shape) && strings.HasSuffix(trimmed, ">") {
		if indexOutside(shape[:open], "@") < open && strings.TrimSpace(text[:open]) != text[open+1:len(trimmed)-1] {
			return nil // most likely two addresses, of which the first would be lost
		}
		name = strings.TrimSpace(text[:open])
		spec = text[open+1 : len(trimmed)-1]
	} else if open := indexOutside(shape, "("); open < len(shape) && strings.HasSuffix(trimmed, ")") {
		name = text[open+1 : len(trimmed)-1]
		spec = text[:open]
	}
	if len(name) >= 2 && name[0] == '"' && name[len(name)-1] == '"' {
		name = unquote.Replace(name[1 : len(name)-1])
	}
	spec = strings.TrimSpace(spec)
	parsed, err := mail.ParseAddress(spec)
	if err != nil || parsed.Address != spec || strings.ContainsFunc(name+spec, unicode.IsControl) {
		return nil
	}
	return &mail.Address{Name: name, Address: spec}
}
