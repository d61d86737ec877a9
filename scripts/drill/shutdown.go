package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// lengthy outlasts the time after which a stopping executor hands tasks back.
const lengthy = `tasks: {command: {type: shell, retries: 50, retry_delay: 0.5s, command: "touch DIR/{{ run.id }}; sleep 7"}}`

// terminate sends SIGTERM, and waits for an orderly end.
func (p *process) terminate(ctx context.Context) error {
	// A process that has only just been started has no handler for the signal yet.
	err := await(ctx, p.name+" is up", func(ctx context.Context) error {
		_, err := p.get(ctx, "/healthz")
		return err
	})
	if err != nil {
		return err
	}
	p.exitExpected.Store(true)
	p.signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(waitLimit):
		return fmt.Errorf("%s does not end on SIGTERM", p.name)
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s ended on SIGTERM with %s", p.name, p.cmd.ProcessState)
	}
	return nil
}

func (p *process) restart(ctx context.Context) error {
	if err := p.terminate(ctx); err != nil {
		return err
	}
	return p.start()
}

func (s *injector) restartService(ctx context.Context, pick int) error {
	victims := slices.Concat(s.services["sql-executor"], s.services["gateway"][:1], s.services["notifier"], s.services["csv-loader"], s.services["tm1-slicer"])
	return victims[pick].restart(ctx)
}

// restartDuringACommand leaves it to verifyShutdowns to find a command that was cut short.
func (s *injector) restartDuringACommand(ctx context.Context, _ int) error {
	run, err := s.begin(ctx, "lengthy")
	if err != nil {
		return err
	}
	err = await(ctx, "the lengthy command has begun", func(context.Context) error {
		_, err := os.Stat(filepath.Join(s.dir, run))
		return err
	})
	if err != nil {
		return err
	}
	if err := s.services["script-runner"][0].restart(ctx); err != nil {
		return err
	}
	return s.awaitSuccess(ctx, run)
}

// verifyShutdowns looks at the errors of all attempts, the earlier ones too.
func (l *load) verifyShutdowns(ctx context.Context) error {
	var cutShort int
	err := l.state.QueryRow(ctx, "SELECT count(*) FROM sluice.tasks WHERE error || standing LIKE '%outcome unknown: the executor was shut down%'").Scan(&cutShort)
	if err == nil && cutShort > 0 {
		err = errors.New("SIGTERM cut short tasks that cannot be repeated")
	}
	return err
}
