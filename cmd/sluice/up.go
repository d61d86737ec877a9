package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/stack"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/home"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/services/gateway"
)

func newUpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "up [DIR]",
		Short: "Serve a folder's workflows, with the web UI and the HTTP API",
		Long: "Serve the workflows in DIR, or in the current folder, with every service in this process.\n" +
			"Files are reloaded when they change. Runs that are under way go on after a restart.",
		Args: takes("[DIR]"),
		RunE: func(command *cobra.Command, args []string) error { return up(command, append(args, ".")[0]) },
	}
}

func up(command *cobra.Command, folder string) (err error) {
	ctx := command.Context()
	project, err := workflow.OpenDir(folder)
	if err != nil {
		return invalidError{err}
	}
	level := slog.LevelInfo
	if term.IsTerminal(int(os.Stderr.Fd())) {
		level = slog.LevelWarn
	}
	if err := hostServices(level); err != nil {
		return err
	}
	dir, unlock, err := lockHome()
	if err != nil {
		return err
	}
	defer unlock()
	token := os.Getenv("SLUICE_TOKEN")
	tokenPlace := "SLUICE_TOKEN"
	if token == "" {
		token, err = dir.Secret(home.TokenFile)
		if err != nil {
			return err
		}
		tokenPlace = dir.Path(home.TokenFile)
	}
	listener, err := service.Listen(ctx, cmp.Or(os.Getenv("SLUICE_HTTP_ADDR"), gateway.DefaultAddr))
	if err != nil {
		return err
	}
	defer listener.Close()
	// Commands find the server for as long as it waits for its tasks.
	defer os.Remove(dir.Path(urlFile))
	// Requests wait until the folder is deployed, so that a server that answers has its workflows.
	gated, open := stack.Gate(listener)
	served := &gateway.Folder{Project: project, Unwatched: string(dir), Out: command.OutOrStdout()}
	services, err := stack.Start(ctx, stack.Options{Home: dir, Listener: gated, Token: token, Served: served})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, services.Stop()) }()
	address := service.URL(listener)
	if err := os.WriteFile(dir.Path(urlFile), []byte(address+"\n"), 0o600); err != nil {
		return err
	}
	open()
	fmt.Fprintf(command.OutOrStdout(), "Sluice is up at %s, with its token in %s. Ctrl-C stops it.\n", address, tokenPlace)
	link, err := (&api.Client{URL: address, Token: token, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}).SignInLink(ctx)
	if err != nil && ctx.Err() == nil {
		return err
	} else if err == nil {
		fmt.Fprintf(command.OutOrStdout(), "Open %s to sign in. It works once; `sluice users link` prints another.\n", link.URL)
	}
	if services.BrokerAddr != "" {
		fmt.Fprintf(command.OutOrStdout(), "Other systems may publish to nats://%s as the user trigger, with the password in %s.\n",
			services.BrokerAddr, dir.Path(home.TriggerPasswordFile))
	}

	select {
	case <-ctx.Done():
		return nil
	case err := <-services.Failed:
		return err
	}
}

// lockHome makes this the home's only `sluice up`: with a broker each, two would not get each other's messages.
func lockHome() (dir home.Home, unlock func(), err error) {
	dir, err = home.Find()
	if err == nil {
		err = dir.Create()
	}
	if err != nil {
		return "", nil, err
	}
	lock := flock.New(dir.Path(stack.ServerLockFile))
	locked, err := lock.TryLock()
	if !locked {
		return "", nil, cmp.Or(err, fmt.Errorf("another `sluice up` is using %s; stop it, or set SLUICE_HOME", dir))
	}
	return dir, func() { _ = lock.Close() }, nil
}
