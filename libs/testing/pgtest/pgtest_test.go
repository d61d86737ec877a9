package pgtest_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestParallelTestsGetEmptyDatabases(t *testing.T) {
	for range 8 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			// The connection stays open, which must not keep the database from being dropped.
			conn, err := pgx.Connect(t.Context(), pgtest.NewDatabase(t))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := conn.Exec(t.Context(), "CREATE TABLE same_name (n int)"); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	const endingVariable = "PGTEST_TEST_ENDING"
	if ending := os.Getenv(endingVariable); ending != "" {
		fmt.Println(pgtest.NewDatabase(t))
		if ending == "crash" {
			panic("as a failing test may")
		}
		return
	}
	for _, ending := range []string{"return", "crash"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			temp := t.TempDir()
			cmd := exec.Command(os.Args[0], "-test.run=^TestNothingIsLeftBehind$")
			cmd.Env = append(os.Environ(), endingVariable+"="+ending, "TMPDIR="+temp)
			said, err := cmd.Output()
			if !strings.HasPrefix(string(said), "postgres://") || (err != nil) != (ending == "crash") {
				t.Fatalf("%v: %s", err, said)
			}
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
				left, err := os.ReadDir(temp)
				if err == nil && len(left) == 0 {
					return
				}
				if time.Now().After(deadline) {
					t.Fatalf("left behind: %v, %v", left, err)
				}
			}
		})
	}
}
