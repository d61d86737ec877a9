package dave

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/metrics"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/operator"
)

// interpreterName is the name under which a program is started to be the interpreter.
const interpreterName = "sluice-dave-interpreter"

// The limits of one script.
const (
	maxScriptTime   = 2 * time.Second
	maxScriptMemory = 200_000_000
)

// An interpreter is a child process. It reads scripts, as JSON strings, and writes a reply to each.
type interpreter struct {
	process *exec.Cmd
	scripts *json.Encoder
	replies *json.Decoder
}

// A reply has the documents that a script inserted, or else its error.
type reply struct {
	Documents []json.RawMessage
	Error     *operator.PositionError
}

func startInterpreter() (*interpreter, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("start the JavaScript interpreter: %w", err)
	}
	process := &exec.Cmd{Path: program, Args: []string{interpreterName}, Env: []string{}}
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	err = errors.Join(inputErr, outputErr)
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the JavaScript interpreter: %w", err)
	}
	return &interpreter{process: process, scripts: json.NewEncoder(input), replies: json.NewDecoder(output)}, nil
}

func (i *interpreter) evaluate(script string) ([]json.RawMessage, error) {
	var answer reply
	err := i.scripts.Encode(script)
	if err == nil {
		err = i.replies.Decode(&answer)
	}
	if err != nil {
		return nil, fmt.Errorf("the JavaScript interpreter ended while it read the script: %w", err)
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	return answer.Documents, nil
}

func (i *interpreter) stop() {
	_ = i.process.Process.Kill() // it may have ended already
	_ = i.process.Wait()
}

// serve is the child's side. It returns when its input ends, or after a script has
// failed: one that is over a limit is still running, and only the process's end stops it.
func serve(input io.Reader, output io.Writer) {
	scripts := json.NewDecoder(input)
	replies := json.NewEncoder(output)
	for {
		var script string
		if err := scripts.Decode(&script); err != nil {
			return
		}
		answer := evaluateWithinLimits(script)
		if err := replies.Encode(answer); err != nil || answer.Error != nil {
			return
		}
	}
}

func evaluateWithinLimits(script string) reply {
	done := make(chan reply, 1)
	go func() {
		documents, err := documentsOf(script)
		done <- reply{Documents: documents, Error: err}
	}()
	deadline := time.After(maxScriptTime)
	check := time.Tick(10 * time.Millisecond)
	for {
		select {
		case answer := <-done:
			return answer
		case <-deadline:
			return reply{Error: unplaced("the script did not end within %s", maxScriptTime)}
		case <-check:
			if heapSize() > maxScriptMemory {
				return reply{Error: unplaced("the script needs more than %d MB of memory", maxScriptMemory/1_000_000)}
			}
		}
	}
}

func heapSize() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
