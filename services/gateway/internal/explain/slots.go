package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// errNoStreams is the error of executorsOf while NATS passes messages on, but stores none.
var errNoStreams = errors.New("NATS cannot store commands: its disk may be full, or too many of its servers are down")

// busySlots says who holds the slots of a queue's executors, for a task of that priority. It is empty if one is free.
func busySlots(executor string, present []events.Presence, priority int) string {
	slots := 0
	var holders []events.Holder
	for _, one := range present {
		if one.Stopping {
			continue
		}
		if one.Busy < one.Slots {
			return ""
		}
		slots += one.Slots
		for _, holder := range one.Holders {
			holders = addHolder(holders, holder)
		}
	}
	if slots == 0 {
		return "every " + executor + " is stopping, and takes no more tasks"
	}
	slices.SortStableFunc(holders, func(a, b events.Holder) int { return cmp.Compare(b.Slots, a.Slots) })
	shares := make([]string, len(holders))
	for i, holder := range holders {
		shares[i] = fmt.Sprintf("%d with %s", holder.Slots, holder.Workflow)
		if holder.Connections != "" {
			shares[i] += " on connection " + strings.ReplaceAll(holder.Connections, "+", " and ")
		}
		if holder.Priority > priority {
			shares[i] += fmt.Sprintf(" at priority %d", holder.Priority)
		}
	}
	sentence := fmt.Sprintf("all %d slots of %s are busy", slots, executor)
	if len(shares) > 0 {
		sentence += ", " + list(shares)
	}
	return sentence
}

// addHolder adds up the slots that one flow holds on several executors.
func addHolder(holders []events.Holder, added events.Holder) []events.Holder {
	if added.Workflow == "" { // an older scheduler sent its commands
		return holders
	}
	for i, known := range holders {
		if known.Workflow == added.Workflow && known.Connections == added.Connections && known.Priority == added.Priority {
			holders[i].Slots += added.Slots
			return holders
		}
	}
	return append(holders, added)
}
