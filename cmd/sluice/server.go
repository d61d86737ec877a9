package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/local/home"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway"
)

// urlFile is where `sluice up` leaves its address, in the home, while it runs.
const urlFile = "url"

type serverAction func(command *cobra.Command, client *api.Client, args []string) error

// onServer makes the body of a command that calls a gateway.
func onServer(do serverAction) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		client, err := newClient()
		if err != nil {
			return err
		}
		err = do(command, client, args)
		if errors.Is(err, api.ErrUnreachable) && command.Context().Err() == nil {
			return fmt.Errorf("%w\nStart one with `sluice up`, or set SLUICE_URL", err)
		}
		return err
	}
}

// newClient falls back on what `sluice up` left in the home. That token never leaves this machine.
func newClient() (*api.Client, error) {
	var ownURL, ownToken string
	if dir, err := home.Find(); err == nil {
		ownURL, _ = dir.Read(urlFile)
		ownToken, _ = dir.Read(home.TokenFile)
	}
	client := &api.Client{URL: cmp.Or(os.Getenv("SLUICE_URL"), ownURL, gateway.DefaultAddr), Token: os.Getenv("SLUICE_TOKEN")}
	if !strings.Contains(client.URL, "://") {
		client.URL = "http://" + client.URL
	}
	address, err := url.Parse(client.URL)
	if err != nil || address.User != nil {
		return nil, invalidError{errors.New("SLUICE_URL must be an address such as https://sluice.example.com, with no password in it")}
	}
	if host := address.Hostname(); client.URL == ownURL || host == "localhost" || net.ParseIP(host).IsLoopback() {
		client.Token = cmp.Or(client.Token, ownToken)
	}
	return client, nil
}

// newListCommand makes a command that lists, as does its subcommand `list`, which about describes.
func newListCommand(name, short, about string, list serverAction) *cobra.Command {
	command := withJSON(&cobra.Command{Use: name, Short: short, Args: takes(), RunE: onServer(list)})
	command.AddCommand(withJSON(&cobra.Command{Use: "list", Short: about, Args: takes(), RunE: onServer(list)}))
	return command
}

// newDeleteCommand makes a `delete` that takes one argument, and prints nothing.
func newDeleteCommand(argument, short string, remove func(*api.Client, context.Context, string) error, aliases ...string) *cobra.Command {
	return &cobra.Command{
		Use: "delete " + argument, Aliases: append(aliases, "remove"), Short: short, Args: takes(argument),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			return remove(client, command.Context(), args[0])
		}),
	}
}
