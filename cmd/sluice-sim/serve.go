package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// A simulator is what differs between the commands.
type simulator struct {
	// addr is where it listens when it is given no command to run.
	addr string
	// variable is set to uri's result for a command, as SLUICE_CONN_IRIS_DEFAULT is.
	variable string
	uri      func(addr string) string
	// open reads the flags and files. What it returns serves until its context ends, and closes the listener.
	open func() (serve func(context.Context, net.Listener) error, _ error)
}

// register completes a command that has a name, a description and flags of its own, and adds it.
func register(command *cobra.Command, s simulator) {
	command.Use += " [flags] [-- COMMAND ARGS...]"
	command.Long = cmp.Or(command.Long, command.Short+".") + "\n\nAfter --, a command runs with " + s.variable +
		" set. The simulator then takes a free port,\nand ends with the command and with its exit code."
	addr := command.Flags().String("addr", s.addr, "the HOST:PORT to listen on")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 && command.ArgsLenAtDash() != 0 {
			return fmt.Errorf("to run %q against the simulator, put -- before it", args[0])
		} else if len(args) > 0 && !command.Flags().Changed("addr") {
			*addr = "127.0.0.1:0"
		}
		return s.run(command.Context(), *addr, args)
	}
	simulators = append(simulators, command)
}

func (s simulator) run(ctx context.Context, addr string, args []string) error {
	serve, err := s.open()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	setting := s.variable + "=" + s.uri(listener.Addr().String())
	if len(args) == 0 {
		fmt.Printf("Listening on %s. For Sluice:\n  export '%s'\n", listener.Addr(), setting)
		return serve(ctx, listener)
	}
	// The simulator outlives a signal, so that the command can finish what it has begun.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- serve(serving, listener) }()
	err = runCommand(ctx, args, setting)
	stop()
	return cmp.Or(err, <-served)
}

// An exitCode is that of a command which has told of its own failure.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// runCommand passes SIGTERM and SIGHUP on, but not Ctrl-C. The terminal sends that to the command too,
// and a second signal would make `sluice run` leave before it has cancelled its run.
func runCommand(ctx context.Context, args []string, setting string) error {
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env = append(os.Environ(), setting)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return exitCode(128 + int(status.Signal()))
		}
		return exitCode(exit.ExitCode())
	} else if command.ProcessState != nil {
		return nil // it ended well, if only on the signal
	}
	return err
}

// serveHTTP returns what a simulator's open does, for one that speaks HTTP.
func serveHTTP(handler http.Handler) func(context.Context, net.Listener) error {
	return func(ctx context.Context, listener net.Listener) error {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
}
