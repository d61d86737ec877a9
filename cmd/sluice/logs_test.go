package main

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func TestLogsPrintedAsTheyComeAreTheWholeDocument(t *testing.T) {
	now := api.NewTime(time.Now())
	chunks := []api.LogChunk{{Task: "a", Time: now, Text: "<one> \"\n"}, {Task: "b", Item: new(2), Attempt: 1, Time: now, Text: "two\n"}}
	for n := range len(chunks) + 1 {
		var streamed, whole strings.Builder
		document, command := logDocument{out: &streamed}, &cobra.Command{}
		for _, chunk := range chunks[:n] {
			document.add(chunk)
		}
		command.SetOut(&whole)
		err := document.end(7, true)
		wholeErr := printJSON(command, api.Logs{Chunks: chunks[:n], Next: 7, Ended: true})
		if err != nil || wholeErr != nil || streamed.String() != whole.String() {
			t.Errorf("%d chunks give %s, not %s: %v, %v", n, &streamed, &whole, err, wholeErr)
		}
	}
}
