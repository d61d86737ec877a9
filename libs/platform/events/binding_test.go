package events

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// A value that one service passes on and the next refuses would be sent for ever.
func FuzzValuesArriveAsWritten(f *testing.F) {
	for _, value := range []string{`null`, `{"a":1,"a":2}`, `1e999`, `12.50`, `"\ud800 <\u0000>"`, "\"\xff\"", strings.Repeat("[", 2000) + strings.Repeat("]", 2000)} {
		f.Add(value)
	}
	bus := &Bus{source: "/sluice/test"}
	f.Fuzz(func(t *testing.T, value string) {
		if !json.Valid([]byte(value)) || strings.TrimSpace(value) != value || strings.ContainsAny(value, "\t\r\n") || strings.Contains(value, " ") && value[0] != '"' {
			return // spacing is not kept
		}
		document, _, err := bus.Structured(Event{Type: CommandType(1), Data: &Command{Fields: json.RawMessage(value), Timeout: time.Second}})
		if err != nil {
			t.Fatal(err)
		}
		var got Command
		if _, err := Decode(document, CommandType(1), &got); err != nil || string(got.Fields) != value || got.Timeout != time.Second {
			t.Errorf("arrived as %s, %v", got.Fields, err)
		}
		if _, err := Decode(document, TypeReport, new(Report)); err == nil {
			t.Error("a command passes for a report")
		}
	})
}
