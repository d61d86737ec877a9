package service

import (
	"cmp"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// version is set by the linker where a build has no Git repository to take it from.
var version string

// Version is that of the module which the program was built from.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(build.Main.Version, "(devel)")
	}
	return "(devel)"
}

// AnswerDiscovery has a service answer the discovery requests for all services, and those for its queues.
// An executor gives describe, which fills in how its slots are used.
func AnswerDiscovery(bus *events.Bus, log *slog.Logger, own events.Presence, describe func(*events.Presence)) error {
	own.Version = Version()
	own.Format = record.Format
	own.Since = time.Now()
	for _, called := range append([]string{events.Everyone}, own.Queues...) {
		_, err := events.Subscribe(bus, bus.Discovery(called), "", events.TypeDiscovery, log, func(_ *struct{}, replyTo string) {
			answer := own
			if describe != nil {
				describe(&answer)
			}
			_ = bus.Publish(replyTo, events.TypePresence, answer)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
