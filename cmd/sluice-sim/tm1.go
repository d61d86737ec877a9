package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/testing/tm1sim"
)

func init() {
	command := &cobra.Command{
		Use:   "tm1 --model FILE",
		Short: "A TM1 server over plain HTTP: user " + tm1sim.User + ", password " + tm1sim.Password,
	}
	model := command.Flags().String("model", "", "the dimensions and cubes, as JSON or YAML")
	version := command.Flags().String("version", "", "the version to act as, such as 12.5.0 (default 11.8)")
	faults := command.Flags().StringArray("fault", nil, `a fault to inject, as JSON: {"match": "ExecuteProcess", "skip": 2, "times": 1, "status": 502}`)
	register(command, simulator{
		addr: "127.0.0.1:8010", variable: "SLUICE_CONN_TM1_DEFAULT",
		uri: func(addr string) string {
			return "tm1://" + tm1sim.User + ":" + tm1sim.Password + "@" + addr + "?ssl=false"
		},
		open: func() (func(context.Context, net.Listener) error, error) {
			handler, err := openTM1(*model, *version, *faults)
			return serveHTTP(handler), err
		},
	})
}

func openTM1(model, version string, faults []string) (*tm1sim.Server, error) {
	if model == "" {
		return nil, errors.New("name the file of dimensions and cubes with --model")
	}
	document, err := os.ReadFile(model)
	if err != nil {
		return nil, err
	}
	server, err := tm1sim.New(document, version)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	parsed := make([]tm1sim.Fault, len(faults))
	for i, fault := range faults {
		decoder := json.NewDecoder(strings.NewReader(fault))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&parsed[i]); err != nil {
			return nil, fmt.Errorf("--fault: %w", err)
		}
	}
	server.Inject(parsed...)
	return server, nil
}
