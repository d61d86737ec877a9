package sqldb

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestTemporaryNamesAreDistinctAndNeedNoQuotes(t *testing.T) {
	plain := regexp.MustCompile(`^[a-z0-9_]{1,63}$`)
	run := uuid.New()
	seen := map[string]bool{}
	long := strings.Repeat("task", 50)
	for _, task := range []string{"load", "Load", "load-1", "load_1", `é"`, long + "a", long + "b"} {
		for _, item := range []int{record.Whole, 0, 1, record.MaxItems} {
			name := TemporaryName(record.TaskID{Run: run, Task: task, Item: item})
			if seen[name] || !plain.MatchString(name) || !strings.HasPrefix(name, RunPrefix(run)) {
				t.Errorf("%s[%d] is named %s", task, item, name)
			}
			seen[name] = true
		}
	}
}
