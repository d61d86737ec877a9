package events

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

const commandTypeStem = "sluice.task.command.v"

// CommandType is the CloudEvent type of a command in a format. The format is in the
// type, because that is the one thing which an executor of any release checks.
func CommandType(format int) string { return commandTypeStem + strconv.Itoa(max(format, 1)) }

// CommandTypes lists the types of all the formats that this program knows.
func CommandTypes() []string {
	types := make([]string, record.Format)
	for i := range types {
		types[i] = CommandType(i + 1)
	}
	return types
}

// DecodeCommand is [Decode] for a command of any format. One that is too new gives a [record.TooNewError].
func DecodeCommand(payload []byte, command *Command) (Event, error) {
	event, parseErr := Parse(payload, command)
	number, isCommand := strings.CutPrefix(event.Type, commandTypeStem)
	format, err := strconv.Atoi(number)
	if isCommand && err == nil && format > record.Format {
		return event, record.CheckFormat(format)
	}
	if parseErr == nil && (!isCommand || err != nil) {
		return event, fmt.Errorf("expected a command, not a %q event", event.Type)
	}
	return event, parseErr
}
