package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

func init() { formats = append(formats, format{recognises: isIRISWire, run: runIRISWire}) }

type irisFile struct {
	Transcripts []transcript `json:"transcripts"`
	Captures    []transcript `json:"real_server_captures"`
	Items       []listItem   `json:"list_items"`
	Prefixes    []struct {
		Size   int      `json:"payload_bytes"`
		Prefix hexBytes `json:"prefix_hex"`
	} `json:"list_length_prefixes"`
	Credentials []struct {
		Plain string   `json:"plain"`
		Item  hexBytes `json:"item_hex"`
	} `json:"credentials"`
}

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// A transcript is one connection, or in a capture a part of one.
type transcript struct {
	Name  string
	Login *struct{ Namespace, User, Password string }
	Calls []irisCall
	// Frames are in the order of the wire.
	Frames []struct {
		From string
		Hex  hexBytes
	}
	Expected    outcomes
	ClientFault string `json:"client_fault"`
}

type irisCall struct {
	Op, SQL  string
	Params   []irisValue
	Sets     [][]irisValue
	Prepared bool
}

// An irisOutcome is what one call, or a login, gives.
type irisOutcome struct {
	Columns  []string
	Rows     [][]irisValue
	Affected *int64
	SQLCode  int
	Error    string
}

// outcomes may be written as just one.
type outcomes []irisOutcome

func (o *outcomes) UnmarshalJSON(document []byte) error {
	if bytes.HasPrefix(document, []byte("{")) {
		document = slices.Concat([]byte("["), document, []byte("]"))
	}
	return json.Unmarshal(document, (*[]irisOutcome)(o))
}

func isIRISWire(document []byte) bool {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(document, &keys) // a file of another kind has none
	return slices.ContainsFunc([]string{"transcripts", "real_server_captures", "list_items", "list_length_prefixes", "credentials"},
		func(key string) bool { return keys[key] != nil })
}

func runIRISWire(document []byte, report func(id string, outcome error)) error {
	var file irisFile
	if err := json.Unmarshal(document, &file); err != nil {
		return err
	}
	for _, t := range slices.Concat(file.Transcripts, file.Captures) {
		exchanges, err := t.exchanges()
		if err != nil {
			report(t.Name, err)
			continue
		}
		report(t.Name+" (driver)", t.checkDriver(exchanges))
		report(t.Name+" (simulator)", t.checkSimulator(exchanges))
	}
	for _, item := range file.Items {
		report(fmt.Sprintf("item %x", item.Hex), item.check())
	}
	for _, p := range file.Prefixes {
		text := strings.Repeat("x", p.Size)
		want := slices.Concat(p.Prefix, []byte(text))
		err := sameBytes(wire.List{}.Text(text), want)
		if r := (wire.Reader{Rest: want}); r.Text() != text || r.More() {
			err = errors.New("it is not read back")
		}
		report(fmt.Sprint("length ", p.Size), err)
	}
	for i, c := range file.Credentials {
		err := sameBytes(wire.List{}.Scrambled(c.Plain), c.Item)
		if got := (&wire.Reader{Rest: c.Item}).Item().Unscrambled(); got != c.Plain {
			err = fmt.Errorf("it is read back as %q", got)
		}
		report(fmt.Sprint("credential ", i+1), err)
	}
	return nil
}

func sameBytes(got, want []byte) error {
	if !bytes.Equal(got, want) {
		return fmt.Errorf("want %.60x, got %.60x", want, got)
	}
	return nil
}

type listItem struct {
	Value      irisValue
	Hex        hexBytes
	DecodeOnly bool `json:"decode_only"`
}

var columnTypes = map[string]wire.Type{
	"int": wire.BigInt, "decimal": wire.Numeric, "double": wire.Double, "bool": wire.Bit, "bytes": wire.VarBinary,
	"date": wire.Date, "time": wire.Time, "timestamp": wire.PosixTime,
}

func (item listItem) check() error {
	r := wire.Reader{Rest: item.Hex}
	got, err := iris.Decode(r.Item(), wire.Shape{Type: columnTypes[item.Value.T]})
	switch {
	case r.Err != nil || err != nil:
		return errors.Join(r.Err, err)
	case r.More() || !item.Value.matches(got):
		return fmt.Errorf("want %v, got %#v with %d bytes left", item.Value, got, len(r.Rest))
	case item.DecodeOnly:
		return nil
	}
	encoded, err := item.Value.encode()
	return errors.Join(err, sameBytes(encoded, item.Hex))
}

// An exchange is a request, and the replies that followed it.
type exchange struct {
	request wire.Message
	// replies has the frames of each reply as they were cut, and messages the same joined.
	replies  [][][]byte
	messages []wire.Message
}

func (t transcript) exchanges() (all []exchange, _ error) {
	var frames [][]byte
	for i, frame := range t.Frames {
		frames = append(frames, frame.Hex)
		if len(frame.Hex) >= wire.HeaderSize && frame.Hex[11]&0x80 != 0 {
			continue
		}
		message, err := wire.ReadMessage(bytes.NewReader(slices.Concat(frames...)), nil)
		switch {
		case frame.From == "client" && err != nil:
			return nil, fmt.Errorf("frame %d: %w", i+1, err)
		case frame.From == "client":
			all = append(all, exchange{request: message})
		case len(all) == 0:
			return nil, errors.New("the server speaks first")
		default: // a reply that is cut short is replayed as it is
			last := &all[len(all)-1]
			last.replies = append(last.replies, frames)
			last.messages = append(last.messages, message)
		}
		frames = nil
	}
	if len(frames) > 0 && len(all) > 0 {
		last := &all[len(all)-1]
		last.replies = append(last.replies, frames)
		last.messages = append(last.messages, wire.Message{})
	}
	return all, nil
}
