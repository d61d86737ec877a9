package events

import (
	"strconv"
	"strings"
)

// Subjects names the subjects of a deployment.
type Subjects struct {
	// Private is the shard of a `sluice run`, or 0. Such a process may share a
	// broker with a deployment, and its number keeps their work apart.
	Private int32
}

// Updates is where schedulers are told to look at the deployed workflows and the stored events.
const Updates = "sluice.news"

// Tasks is where a queue's commands wait. A queue is an executor's name, such as
// script-runner, or that with a name of the user's, such as script-runner.gpu.
func (s Subjects) Tasks(queue string) string { return "sluice.task." + s.scoped(queue) }

// Discovery is where a queue's executors say that they are there.
func (s Subjects) Discovery(queue string) string { return "sluice.present." + s.scoped(queue) }

// consumer is the name of a queue's consumer, which can have no dot.
func (s Subjects) consumer(queue string) string { return strings.Replace(s.scoped(queue), ".", "_", 1) }

// Logs is where log chunks wait for the gateway.
func (s Subjects) Logs() string { return "sluice.log." + s.scoped(gatewayConsumer) }

// Lookups is where gateways answer for connections and variables.
func (s Subjects) Lookups() string { return "sluice.lookup." + s.scoped("gateway") }

// Reports is where a shard's owner hears from workers.
func (Subjects) Reports(shard int32) string { return "sluice.result." + strconv.Itoa(int(shard)) }

// Inbox is where a shard's owner is woken.
func (Subjects) Inbox(shard int32) string { return "sluice.inbox." + strconv.Itoa(int(shard)) }

// Worker is where one worker is told to stop attempts.
func (Subjects) Worker(id string) string { return "sluice.worker." + id }

func (s Subjects) scoped(name string) string {
	if s.Private == 0 {
		return name
	}
	return name + "-" + strconv.Itoa(int(s.Private))
}
