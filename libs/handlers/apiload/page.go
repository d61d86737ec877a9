package apiload

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// maxValue is how many bytes one record may have, and all of a page besides its records.
const maxValue = 16 << 20

var (
	errCutShort = errors.New("the answer's JSON ends too soon")
	errTooLong  = fault.Permanent(fmt.Errorf("a record, or what a page has besides its records, is over the limit of %d MiB; check `records`", maxValue>>20))
)

// A page is one answer. Its records go straight to the spool.
type page struct {
	webcall.Response
	records *spool
	log     *worker.Log

	// body has the records only as a [template.Lazy], which reads them back.
	body       template.Value
	hasRecords bool
	count      int64
	digest     hash.Hash
	input      meter
	decoder    *jsontext.Decoder
}

// A meter refuses to give more than maxValue bytes, besides those that it has been told to forget.
type meter struct {
	io.Reader
	held int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.held > maxValue {
		return 0, errTooLong
	}
	n, err := m.Reader.Read(p)
	m.held += n
	return n, err
}

// read takes the records at the end of a path of keys, and refuses an answer that is not a page of them.
func (p *page) read(content io.Reader, records string) (err error) {
	var path []string
	if keys := strings.TrimPrefix(strings.TrimPrefix(records, "$"), "."); keys != "" {
		path = strings.Split(keys, ".")
	}
	p.digest = sha256.New()
	p.input.Reader = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	p.decoder = jsontext.NewDecoder(&p.input)
	p.body, err = p.readValue(path)
	if err == nil {
		err = p.expectEnd()
	}
	switch {
	case errors.Is(err, webcall.ErrNoAnswer):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errCutShort
	case errors.As(err, new(*jsontext.SyntacticError)):
		return fmt.Errorf("%s with %s, which is not JSON: %s", &p.Response, p.Header.Get("Content-Type"), rowdata.Mark(err.Error()))
	case err != nil:
		return err
	case reportedFailure(p.body) != "":
		return fmt.Errorf("%s, but reports a failure in %q: %s", &p.Response, reportedFailure(p.body), p.quote())
	case !p.hasRecords:
		return p.explainNoRecords(path)
	default:
		return nil
	}
}

func (p *page) expectEnd() error {
	_, err := p.decoder.ReadToken()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		return errors.New("the answer has more than one JSON value; json.load reads JSON Lines")
	}
	return err
}

func (p *page) readValue(path []string) (template.Value, error) {
	switch kind := p.decoder.PeekKind(); {
	case len(path) == 0 && kind == '[':
		return p.readRecords()
	case len(path) == 0 || kind != '{':
		return p.readWhole()
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return nil, err
	}
	object := template.NewDict()
	for p.decoder.PeekKind() != '}' {
		token, err := p.decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		var value template.Value
		if key == path[0] {
			value, err = p.readValue(path[1:])
		} else {
			value, err = p.readWhole()
		}
		if err != nil {
			return nil, err
		}
		object.Set(key, value)
	}
	_, err := p.decoder.ReadToken()
	return object, err
}

func (p *page) readWhole() (template.Value, error) {
	document, err := p.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	return template.FromJSON([]byte(string(document))) // a copy, since the decoder reuses its buffer
}

func (p *page) readRecords() (template.Value, error) {
	if _, err := p.decoder.ReadToken(); err != nil {
		return nil, err
	}
	p.hasRecords = true
	start, held := p.records.position(), p.input.held
	var line []byte
	for p.decoder.PeekKind() != ']' {
		record, err := p.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		if record.Kind() != '{' {
			return nil, fmt.Errorf("a record must be an object, and %s is not; check `records`", rowdata.Excerpt(record))
		}
		line, err = jsontext.AppendFormat(line[:0], record, jsontext.PreserveRawStrings(true))
		if err == nil {
			err = p.records.add(line)
		}
		if err != nil {
			return nil, err
		}
		p.digest.Write(line)
		p.count++
		p.input.held = held
	}
	_, err := p.decoder.ReadToken()
	return template.Lazy(func() (template.Value, error) { return p.records.listSince(start.size) }), err
}

func (p *page) hasSameRecords(other *page) bool {
	return p.count == other.count && (p.count == 0 || bytes.Equal(p.digest.Sum(nil), other.digest.Sum(nil)))
}

// quote gives the start of the body, without its records.
func (p *page) quote() string {
	document, _ := template.ToJSON(withoutRecords(p.body)) // it came as JSON
	return rowdata.Mark(fmt.Sprintf("%.500s", p.log.Redact(string(document))))
}

func withoutRecords(value template.Value) template.Value {
	switch value := value.(type) {
	case template.Lazy:
		return "…"
	case *template.Dict:
		rest := template.NewDict()
		for _, key := range value.Keys() {
			rest.Set(key, withoutRecords(entryOf(value, key)))
		}
		return rest
	default:
		return value
	}
}

func (p *page) explainNoRecords(path []string) error {
	if path == nil {
		return fmt.Errorf("%s, but not with an array; name the keys that lead to the records in `records`: %s", &p.Response, p.quote())
	}
	var hint string
	if within, key := missingKey(p.body, path); within != nil {
		hint = tasks.Suggest(key, within.Keys())
	}
	return fmt.Errorf("%s, but has no array at %s, which `records` names: %s%s", &p.Response, strings.Join(path, "."), p.quote(), hint)
}

// missingKey returns the first key of a path that a value lacks, and the mapping that lacks it, if it is one. key is empty if none is missing.
func missingKey(value template.Value, path []string) (within *template.Dict, key string) {
	for _, key := range path {
		dict, isMapping := value.(*template.Dict)
		if value == nil {
			return nil, key
		}
		if !isMapping {
			break
		}
		var has bool
		value, has = dict.Get(key)
		if !has {
			return dict, key
		}
	}
	return nil, ""
}
