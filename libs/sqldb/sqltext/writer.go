package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/sqldb"
	"github.com/sluice-workflows/sluice/libs/template"
)

const nameHint = "a template's value is data; to make a name of it write `| identifier`"

// A writer writes one statement, token by token.
type writer struct {
	*Syntax
	tokens
	source *sqldb.Source

	out       strings.Builder
	starts    []int // of each token in out
	hasValues bool
	// ordering says, for the statement and each open bracket, that an ORDER BY is being written.
	ordering []bool
}

func (w *writer) write() *fault {
	w.ordering = []bool{false}
	inRoutine, definesTable := w.Braces && isCompound(w.tokens), w.at(0).is("create", "alter") && w.outermost("table") >= 0
	for i, t := range w.tokens {
		if i > 0 {
			w.out.WriteString(t.gap)
		}
		w.starts = append(w.starts, w.out.Len())
		text, err := t.text, error(nil)
		if t.kind == parameter && !inRoutine || strings.Contains(t.text, hole) {
			w.hasValues = true
			text, err = w.spellToken(i)
		}
		if err != nil {
			return &fault{t.offset, err.Error()}
		}
		w.out.WriteString(text)
		if definesTable && t.is("varchar", "nvarchar") && !w.at(i+1).is("(") && !w.at(i-1).is("as") {
			w.out.WriteString(w.BareVarchar)
		}
		switch last := len(w.ordering) - 1; {
		case t.is("("):
			w.ordering = append(w.ordering, false)
		case t.is(")") && last > 0:
			w.ordering = w.ordering[:last]
		case t.is("by", "limit", "offset", "for", ";", "select"):
			w.ordering[last] = t.is("by") && w.at(i-1).is("order")
		}
	}
	return nil
}

// spellToken spells a token that has, or is, a value.
func (w *writer) spellToken(i int) (string, error) {
	t := w.tokens[i]
	segment := template.Segment{Kind: template.Data}
	switch {
	case t.kind == parameter:
		var known bool
		if segment.Value, known = w.source.Params.Get(t.text[1:]); !known {
			return "", fmt.Errorf("the task's `params` has no %q", t.text[1:])
		}
	case t.text == hole, t.kind == quotedName && len(t.text) == 3 && isTable(w.source.Holes[t.firstHole]):
		segment = w.source.Holes[t.firstHole]
	case t.kind == quotedText:
		return w.spellString(i)
	default:
		name, err := w.joinName(t)
		return w.apart(i, w.Quote(name)), err
	}
	if segment.Kind != template.Identifier && !isTable(segment) {
		text, err := w.spellValue(i, segment.Value)
		return w.apart(i, text), err
	}
	name, _ := textOf(segment)
	parts, err := w.splitName(name)
	for n, part := range parts {
		parts[n] = w.Quote(part)
	}
	return w.apart(i, strings.Join(parts, ".")), err
}

func isTable(segment template.Segment) bool {
	_, ok := segment.Value.(template.Table)
	return ok
}

// apart keeps text that came from a value from running into its neighbours.
func (w *writer) apart(i int, text string) string {
	if previous := w.at(i - 1); i > 0 && w.tokens[i].gap == "" && !previous.is("(", ",", ".") {
		if previous.is("-") {
			return "(" + text + ")" // in MySQL, a space after two minus signs would open a comment
		}
		text = " " + text
	}
	if next := w.at(i + 1); next.text != "" && next.gap == "" && !next.is(")", ",", ".", ";") {
		text += " "
	}
	return text
}

// joinName returns the name in sales_{{ year | identifier }} or "Sales {{ year }}".
func (w *writer) joinName(t token) (string, error) {
	text := t.text
	if t.kind == quotedName {
		text = unquote(text)
	}
	pieces := strings.Split(text, hole)
	for n, segment := range w.source.Holes[t.firstHole : t.firstHole+len(pieces)-1] {
		if t.kind == word && segment.Kind != template.Identifier {
			return "", errors.New("a value cannot be part of a word; " + nameHint + ", or else put the whole in quotes")
		}
		inserted, err := textOf(segment)
		if err != nil {
			return "", err
		}
		pieces[n] += inserted
	}
	name := strings.Join(pieces, "")
	return name, w.CheckName(name)
}

// checkPlace refuses a value in a string that the server goes on to run.
func (w *writer) checkPlace(i int) error {
	for j := i - 1; j >= max(0, i-64) && !w.at(j).is(";", ",", "using"); j-- {
		if w.at(j).is("sp_executesql", "immediate", "prepare", "xp_cmdshell") || w.at(j).is("exec", "execute") && w.at(j+1).is("(") {
			return errors.New("a value cannot go into a string that the server runs as code; pass it to that code as a parameter")
		}
	}
	return nil
}

// spellString spells one of the author's strings that has values in it.
func (w *writer) spellString(i int) (string, error) {
	t := w.tokens[i]
	pieces := strings.Split(t.text[1:len(t.text)-1], hole)
	for n, segment := range w.source.Holes[t.firstHole : t.firstHole+len(pieces)-1] {
		inserted, err := textOf(segment)
		if err != nil {
			return "", err
		}
		if w.LineContinuation { // which may span the author's text and the value, so it comes last
			pieces[n] += strings.ReplaceAll(inserted, "'", "''")
		} else {
			pieces[n] += w.escape(inserted, t.text[:1])
		}
	}
	if w.Backslashes && slices.ContainsFunc(strings.Split(t.text, hole), func(piece string) bool {
		return (len(piece)-len(strings.TrimRight(piece, `\`)))%2 == 1
	}) {
		return "", errors.New(`a backslash stands just before a value; for a backslash write \\`)
	}
	body := strings.Join(pieces, "")
	if w.LineContinuation {
		body = keepBreaks.Replace(body)
	}
	text := t.text[:1] + body + t.text[:1]
	if w.StringPrefix != "" && !(t.gap == "" && w.at(i-1).is(w.StringPrefix)) {
		text = w.apart(i, w.StringPrefix+text)
	}
	return text, w.checkPlace(i)
}

// textOf returns the text that a value adds between quotes. A list or mapping is JSON.
func textOf(segment template.Segment) (text string, err error) {
	switch v := segment.Value.(type) {
	case template.Table:
		text = v.Name
	case nil:
		if text = segment.Text; segment.Kind == template.Data {
			err = errors.New("the value is none, which inside quotes would become the text None; for NULL, leave out the quotes")
		}
	case *template.List, *template.Dict:
		var document []byte
		document, err = template.ToJSON(v)
		text = string(document)
	default:
		text, err = template.Str(v)
	}
	return text, errors.Join(err, CheckText(text))
}

// spellValue spells a value that stands by itself. A list is JSON, except after IN.
func (w *writer) spellValue(i int, v template.Value) (string, error) {
	previous, next := w.at(i-1), w.at(i+1)
	if err := w.checkPlace(i); err != nil {
		return "", err
	} else if previous.kind == quotedText || next.kind == quotedText {
		return "", errors.New("a value stands beside a quoted string with nothing between them; check the quotes")
	} else if w.ordering[len(w.ordering)-1] && previous.is("by", ",") && (next.text == "" || next.is(",", ")", ";", "asc", "desc", "limit", "offset")) {
		return "", errors.New("ORDER BY a value would sort nothing; " + nameHint)
	}
	list, isList := v.(*template.List)
	switch {
	case isList && previous.is("in"):
		items, err := w.items(list)
		return "(" + items + ")", err
	case isList && w.at(i-2).is("in") && previous.is("(") && next.is(")"):
		return w.items(list)
	}
	return w.constant(v)
}

// items spells a list's items. An inner list is a row, as in (a, b) IN {{ pairs }}.
func (w *writer) items(list *template.List) (_ string, err error) {
	if len(list.Items()) == 0 {
		return w.NoRows, nil
	}
	items := make([]string, len(list.Items()))
	for n, item := range list.Items() {
		if row, ok := item.(*template.List); ok {
			items[n], err = w.items(row)
			items[n] = "(" + items[n] + ")"
		} else {
			items[n], err = w.constant(item)
		}
		if err != nil {
			return "", fmt.Errorf("item %d: %w", n, err)
		}
	}
	return strings.Join(items, ", "), nil
}

var plainNumber = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func number(text string) (string, error) {
	if !plainNumber.MatchString(text) {
		return "", fmt.Errorf("this database has no number %s", text)
	}
	return text, nil
}

func (w *writer) constant(v template.Value) (string, error) {
	switch v := v.(type) {
	case nil:
		return "NULL", nil
	case bool:
		if v {
			return "1", nil
		}
		return "0", nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		text := strconv.FormatFloat(v, 'f', -1, 64)
		if !strings.Contains(text, ".") && plainNumber.MatchString(text) {
			text += ".0" // so that dividing by it is not whole-number division
		}
		return number(text)
	case template.Decimal:
		return number(string(v))
	case template.Table:
		return "", errors.New("a table cannot be an item of a list; write the names out with {% for %}")
	}
	switch moment, kind, ok := template.AsTime(v); {
	case ok && w.TimeEscapes && kind == template.Date:
		return "{d '" + moment.Format(time.DateOnly) + "'}", nil
	case ok && w.TimeEscapes:
		return "{ts '" + moment.UTC().Format(w.ZonedTime) + "'}", nil
	case ok && kind == template.ZonedTime:
		return w.String(moment.UTC().Format(w.ZonedTime)), nil
	}
	text, err := textOf(template.Segment{Value: v})
	return w.String(text), err
}
