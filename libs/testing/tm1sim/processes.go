package tm1sim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/ti"
)

func (r *request) executeProcess() reply {
	var body struct{ Process ti.Process }
	r.requireAdmin()
	r.decode(&body)
	return r.processResult(ti.Run(r.ctx, host{r}, &body.Process))
}

// processResult is a success to HTTP, however the process ended.
func (r *request) processResult(status, log string) reply {
	result := object{"ProcessExecuteStatusCode": status, "ErrorLogFile": nil}
	if log != "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		name := fmt.Sprintf("TM1ProcessError_%d.log", len(r.logs)+1)
		r.logs[name] = log
		result["ErrorLogFile"] = object{"Filename": name}
	}
	return reply{status: http.StatusCreated, body: encoded(result).body}
}

func (r *request) errorLog() reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logs[r.keys[0]] == "" {
		refuseMissing(r.keys[0], "ErrorLogFile")
	}
	return plainText(r.logs[r.keys[0]])
}

func (r *request) storeProcess() reply {
	var process struct{ Name string }
	r.requireAdmin()
	r.decode(&process)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes[tm1.Fold(process.Name)] = entry[[]byte]{process.Name, r.body}
	return reply{status: http.StatusCreated, body: r.body}
}

func (r *request) processNames() (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, folded := range slices.Sorted(maps.Keys(r.processes)) {
		names = append(names, r.processes[folded].name)
	}
	return names
}

func (r *request) storedProcess() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	stored, found := r.processes[tm1.Fold(r.keys[0])]
	if !found {
		refuseMissing(r.keys[0], "Process")
	}
	return stored.value
}

func (r *request) deleteProcess() reply {
	r.requireAdmin()
	r.storedProcess()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.processes, tm1.Fold(r.keys[0]))
	return noContent
}

// runStored gives the request's parameters after the process's own, so that they win.
func (r *request) runStored() (status, log string) {
	var process, given ti.Process
	r.requireAdmin()
	if len(r.body) > 0 {
		r.decode(&given)
	}
	r.body = r.storedProcess()
	r.decode(&process)
	process.Parameters = append(process.Parameters, given.Parameters...)
	return ti.Run(r.ctx, host{r}, &process)
}

func (r *request) executeStored() reply {
	if status, log := r.runStored(); status != ti.Success {
		refuse(http.StatusInternalServerError, "Process%s: %s", status, log)
	}
	return noContent
}
