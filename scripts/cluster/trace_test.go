//go:build cluster

package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
)

// A trace is as Jaeger's API gives it.
type trace struct {
	Spans []struct {
		SpanID, OperationName, ProcessID string
		References                       []struct{ RefType, SpanID string }
	}
	Processes map[string]struct{ ServiceName string }
}

// lines has, for each span, the names from the top of the trace down to it.
func (tr trace) lines() (lines []string) {
	names, parents := map[string]string{}, map[string]string{}
	for _, span := range tr.Spans {
		names[span.SpanID] = tr.Processes[span.ProcessID].ServiceName + " " + span.OperationName
		for _, reference := range span.References {
			if reference.RefType == "CHILD_OF" {
				parents[span.SpanID] = reference.SpanID
			}
		}
	}
	for _, span := range tr.Spans {
		line, id := "", span.SpanID
		for ; names[id] != ""; id = parents[id] {
			line = " > " + names[id] + line
		}
		lines = append(lines, id+line)
	}
	slices.Sort(lines)
	return lines
}

func testTrace(t trial) {
	const id, publisher = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	data := t.connect("etl", "data")
	must(data.Exec(t.Context(), "CREATE SEQUENCE tries; CREATE TABLE arrivals (n int)"))
	t.publish(t.signIn("trigger"), "traced", "traced", fmt.Sprintf(`, "traceparent": "00-%s-%s-01", "addedlater": "x"`, id, publisher))
	run := t.runOf("traced")
	t.awaitTask(run, "wait")
	for _, name := range []string{"scheduler-0", "scheduler-1"} {
		t.process(name).stop(syscall.SIGKILL, waitLimit)
	}
	t.revive("scheduler-0")
	t.revive("scheduler-1")
	must(data.Exec(t.Context(), "INSERT INTO arrivals VALUES (1)"))
	t.succeeds(run)

	top := publisher + " > sluice-scheduler run traced"
	sql := top + " > sluice-sql-executor "
	want := []string{
		top, top + " > sluice-sensor-poller task wait",
		sql + "task flaky", sql + "task flaky", sql + "task flaky > sluice-sql-executor SELECT", sql + "task flaky > sluice-sql-executor SELECT",
		sql + "task write", sql + "task write > sluice-sql-executor INSERT",
	}
	var got []string
	t.eventually("Jaeger has the trace", func() bool {
		for _, found := range getJSON[struct{ Data []trace }](t.url("jaeger") + "/api/traces/" + id).Data {
			got = found.lines()
		}
		return len(got) >= len(want) && !slices.ContainsFunc(got, func(line string) bool { return !strings.HasPrefix(line, publisher) })
	})
	if !slices.Equal(got, want) {
		t.Errorf("the trace is\n%s", strings.Join(got, "\n"))
	}
}
