package shell

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// lineWriter passes one of a command's output streams to the log in whole lines, so that stdout and stderr do not
// interleave within a line. It remembers the last line that was not blank.
type lineWriter struct {
	log *worker.Log
	// The current line is logged, the part already sent to the log, followed by unfinished.
	logged     strings.Builder
	unfinished []byte
	latest     string
	// failedLine is the number of the script's line that failed, if the script told it.
	failedLine string
}

func (l *lineWriter) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		l.pass(append(l.unfinished, p[:end]...))
	}
	l.unfinished = append(l.unfinished, p[end:]...)
	rest := l.log.Spill(l.unfinished)
	// Keep only enough of an over-long line to detect that it exceeds the limit of an output.
	if l.logged.Len() <= record.MaxOutput {
		l.remember(l.unfinished[:len(l.unfinished)-len(rest)])
	}
	l.unfinished = append(l.unfinished[:0], rest...)
	return len(p), nil
}

func (l *lineWriter) remember(text []byte) {
	l.logged.Grow(len(text)) // it doubles, where Write would copy a long line many more times
	l.logged.Write(text)
}

func (l *lineWriter) pass(whole []byte) {
	whole = l.takeFailedLine(whole)
	_, _ = l.log.Write(whole)
	l.remember(whole)
	if text := strings.TrimRight(l.logged.String(), " \t\r\n"); text != "" {
		l.latest = text[strings.LastIndexByte(text, '\n')+1:]
	}
	l.logged.Reset()
	l.unfinished = whole[:0]
}

// takeFailedLine returns whole lines without the one that strictPrelude prints.
func (l *lineWriter) takeFailedLine(whole []byte) []byte {
	before, after, found := bytes.Cut(whole, []byte(failedLinePrefix))
	if !found {
		return whole
	}
	number, rest, _ := bytes.Cut(after, []byte("\n"))
	if l.failedLine == "" {
		l.failedLine = string(number)
	}
	return l.takeFailedLine(append(before, rest...))
}

// last ends the stream and returns its last line.
func (l *lineWriter) last() (string, error) {
	if len(l.unfinished) > 0 {
		l.pass(append(l.unfinished, '\n'))
	}
	if len(l.latest) > record.MaxOutput {
		return "", fmt.Errorf("the last line printed is over the %d MB limit of an output", record.MaxOutput/1_000_000)
	}
	return l.latest, nil
}
