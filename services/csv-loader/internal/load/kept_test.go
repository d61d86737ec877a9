package load_test

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

func TestAFileThatItsServerDeletesIsKeptForLaterAttempts(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"in/a.csv", "in/*.csv"} {
		k := newTask(t, sqltest.New(t))
		k.Connections["vendor"] = sftptest.Simulate(t, sftptest.Mailbox(0), false)
		given := fields{"source": fields{"connection": "vendor", "path": path}, "if_exists": "replace", "file_column": "file"}
		k.db.Query("CREATE TABLE t (n bigint CONSTRAINT small CHECK (n < 1), file text)")
		k.putAt("vendor", "in/a.csv", "n\n1\n")
		_, err := k.attempt(t.Context(), given)
		sqltest.WantError(t, err, "small")
		_, err = k.attempt(t.Context(), given)
		sqltest.WantError(t, err, "small")

		// A file that comes before the retry is not taken for the one that is gone.
		k.putAt("vendor", "in/a.csv", "n\n2\n")
		k.db.Query("ALTER TABLE t DROP CONSTRAINT small")
		k.load("", given)
		k.db.Want("TABLE t", "1|a.csv")

		for range 2 {
			k.Clear()
			k.load("", given)
			k.db.Want("TABLE t", "2|a.csv")
		}
	}
}
