package check_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type fields = map[string]any

// A sensor is one task, each of whose checks gets the memo of the one before.
type sensor struct {
	*workertest.Task
	t       testing.TB
	handler worker.Handler
}

// check formats the outcome as "found: OUTPUT", "not yet: REASON", "fatal: ERROR" or "error: ERROR".
func (s sensor) check(f fields) string {
	document, err := json.Marshal(f)
	if err != nil {
		s.t.Fatal(err)
	}
	switch output, err := s.Run(s.t.Context(), s.handler, string(document)); {
	case err == nil:
		return "found: " + output
	case errors.As(err, new(*fault.NotYetError)):
		return "not yet: " + err.Error()
	case fault.IsPermanent(err):
		return "fatal: " + err.Error()
	default:
		return "error: " + err.Error()
	}
}

// want makes a check, whose outcome must start with the first text and hold the others.
func (s sensor) want(f fields, start string, parts ...string) {
	s.t.Helper()
	got := s.check(f)
	ok := strings.HasPrefix(got, start)
	for _, part := range parts {
		ok = ok && strings.Contains(got, part)
	}
	if !ok {
		s.t.Errorf("%v\n got: %.500s\nwant: %s %q", f, got, start, parts)
	}
}
