package system

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
)

func TestAGrantLastsAsLongAsItsAttempt(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin(`tasks: {long: {type: shell, command: "echo {{ conn['local'].host }}; until [ -e DIR/go ]; do sleep 0.05; done"}}`)
	d.awaitTask(run, "long", record.Running)
	bus := must(events.Connect("test", d.broker.ClientURL(), events.Subjects{}, slog.New(slog.DiscardHandler)))
	defer bus.Close()
	ask := must(scope.AskGateway(bus))
	keys := must(secret.NewKeyring("a key that only tests use"))
	// askLate asks for a connection with a grant that expired an hour ago.
	askLate := func(attempt int, connections ...string) error {
		grant := keys.Sign(secret.Grant{Connections: connections, Expires: time.Now().Add(-time.Hour).Unix()})
		grant.Attempt = &record.AttemptID{TaskID: record.TaskID{Run: uuid.MustParse(run), Task: "long", Item: record.Whole}, Attempt: attempt}
		_, err := ask(t.Context(), events.Lookup{Grant: grant, Connection: "local"})
		return err
	}
	if err := askLate(1, "local"); err != nil {
		t.Errorf("an attempt that is under way is refused: %v", err)
	}
	refusals := map[string]error{"another attempt": askLate(2, "local"), "another task's grant": askLate(1, secret.AnyConnection)}
	d.release()
	d.expect(run, record.Success)
	refusals["an attempt that has ended"] = askLate(1, "local")
	for what, err := range refusals {
		if err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("%s gives %v", what, err)
		}
	}
}
