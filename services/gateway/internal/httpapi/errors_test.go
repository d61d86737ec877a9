package httpapi

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestAnOutageIsLoggedOnceInAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines strings.Builder
		r := &ErrorReporter{Log: slog.New(slog.NewTextHandler(&lines, nil))}
		for range 1000 {
			_ = r.problem(context.Background(), "GET /runs", &pgconn.PgError{Code: "57P03"})
			time.Sleep(outageLogInterval / 600)
		}
		_ = r.problem(context.Background(), "GET /runs", errors.New("another cause"))
		if log := lines.String(); strings.Count(log, "\n") != 3 || !strings.Contains(log, "since_last_line=600") || !strings.Contains(log, "another cause") {
			t.Errorf("the log is:\n%.2000s", log)
		}
	})
}
