package main

import (
	"bytes"
	"os"
	"testing"
)

// TestIRISTranscriptsCanFail changes the file in one way at a time.
func TestIRISTranscriptsCanFail(t *testing.T) {
	document, err := os.ReadFile("testdata/iris-wire.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range [][3]string{
		{`"v": "North America"`, `"v": "South America"`, "continuation_frames.py (driver)"},
		{`"sqlcode": -114`, `"sqlcode": -110`, "error_in_first_page.go (driver)"},
		{`{"affected": 5}`, `{"affected": 4}`, "transaction_rollback.go (driver)"},
		{`"v": "Hello"`, `"v": "Hullo"`, "update.py (simulator)"},
		{`0304ff`, `0304fe`, "item 0304fe"},
	} {
		failed := false
		err := runIRISWire(bytes.ReplaceAll(document, []byte(change[0]), []byte(change[1])), func(id string, outcome error) {
			failed = failed || id == change[2] && outcome != nil
		})
		if err != nil || !failed {
			t.Errorf("%s passes with %s: %v", change[2], change[1], err)
		}
	}
}
