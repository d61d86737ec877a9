package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// afterBackground is inserted after a background command to record its job, since bash forgets jobs that have
// ended.
const afterBackground = ` _sluice_jobs+=("$BASH_SUBSHELL:$!"); `

// waitPrelude defines a `wait` that has the status of the last job to fail, where bash's always
// succeeds. A job that SIGTERM or SIGKILL ended (143, 137) was stopped on purpose.
const waitPrelude = `_sluice_wait() { local job status=0; for job in ${_sluice_jobs[@]+"${_sluice_jobs[@]}"}; do ` +
	`[[ $job != "$BASH_SUBSHELL":* ]] || wait "${job#*:}" || case $? in 137 | 143) ;; *) status=$? ;; esac; done; ` +
	`_sluice_jobs=(); wait; return $status; }; `

// checkJobs makes `cp missing x & wait` fail a script. One that waits for a certain job, or
// disowns any, sees to its jobs itself.
func checkJobs(script *syntax.File) []insertion {
	var jobs, waits []insertion
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Background {
				jobs = append(jobs, insertion{node.Semicolon.Offset() + 1, afterBackground})
			}
		case *syntax.CallExpr:
			name := commandName(node)
			if name == "disown" || name == "wait" && len(node.Args) > 1 {
				return nil
			}
			if name == "wait" {
				waits = append(waits, insertion{node.Args[0].Pos().Offset(), "_sluice_"})
			}
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return slices.Concat([]insertion{{0, waitPrelude}}, jobs, waits)
}
