package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/local/pgcluster"
)

var errNotYet = errors.New("not yet")

// replicas is how many processes each service has.
var replicas = map[string]int{
	"gateway": 2, "scheduler": 2, "sql-executor": 2, "script-runner": 1, "sensor-poller": 1,
	"csv-loader": 1, "notifier": 1, "iris-executor": 1, "tm1-slicer": 1,
}

const tm1Model = `{"dimensions": {"Period": {"elements": ["Jan", "Feb"]}, "Measure": {"elements": ["Amount"]}},
"cubes": {"From": {"dimensions": ["Period", "Measure"], "cells": [["Jan", "Amount", 1]]}, "To": {"dimensions": ["Period", "Measure"]}}}`

// A site is a whole deployment, on loopback and in one folder.
type site struct {
	dir, bin, token string
	began           time.Time
	// abort ends the drill.
	abort func(cause error)
	addrs sync.Map

	postgres *pgcluster.Cluster
	// state is Sluice's own database, and data the one that tasks write to.
	state, data *pgxpool.Pool
	// silentTarget is the way to data for the connection `silent`.
	silentTarget link
	nodes        []*process
	conn         *nats.Conn
	streams      jetstream.JetStream
	services     map[string][]*process
	all          []*process
}

func (s *site) printf(format string, args ...any) {
	fmt.Printf("%6.1fs  "+format+"\n", append([]any{time.Since(s.began).Seconds()}, args...)...)
}

func (s *site) open(ctx context.Context) (err error) {
	if err := s.startNATS(); err != nil {
		return err
	}
	s.postgres, err = pgcluster.Open(ctx, filepath.Join(s.dir, "postgres"))
	if err != nil {
		return err
	}
	s.state, err = pgxpool.New(ctx, s.postgres.StateURL())
	if err != nil {
		return err
	}
	s.data, err = pgxpool.New(ctx, s.postgres.LocalURL())
	if err != nil {
		return err
	}
	if err := s.startServices(); err != nil {
		return err
	}
	for _, p := range slices.Concat(s.services["gateway"], s.services["scheduler"]) {
		if err := await(ctx, p.name+" is ready", func(ctx context.Context) error {
			_, err := p.get(ctx, "/readyz")
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) add(p *process) error {
	p.site = s
	s.all = append(s.all, p)
	return p.start()
}

func (s *site) startNATS() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	routes := []string{s.freeAddr(), s.freeAddr(), s.freeAddr()}
	var urls []string
	for i, route := range routes {
		node := &process{name: "nats" + strconv.Itoa(i), program: self, addr: s.freeAddr()}
		config := filepath.Join(s.dir, node.name+".conf")
		// Nodes do not advertise their addresses, or clients would go around their links.
		text := fmt.Appendf(nil, `server_name: %s
listen: %q
jetstream { store_dir: %q, sync_interval: always }
cluster { name: drill, listen: %q, no_advertise: true, routes: ["nats://%s"] }
`, node.name, node.addr, filepath.Join(s.dir, node.name), route, strings.Join(routes, `", "nats://`))
		node.args = []string{"-nats", config}
		s.nodes = append(s.nodes, node)
		urls = append(urls, "nats://"+node.addr)
		if err := errors.Join(os.WriteFile(config, text, 0o600), s.add(node)); err != nil {
			return err
		}
	}
	s.conn, err = nats.Connect(strings.Join(urls, ","), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond), nats.ReconnectBufSize(-1))
	if err == nil {
		s.streams, err = jetstream.New(s.conn)
	}
	return err
}

func serveNATS(ctx context.Context, config string) error {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	options.NoSigs = true
	node, err := server.NewServer(options)
	if err != nil {
		return err
	}
	node.ConfigureLogger()
	diskFull := make(chan os.Signal, 1)
	signal.Notify(diskFull, diskFullSignal)
	node.Start()
	select {
	case <-ctx.Done():
	case <-diskFull:
		if err := refuseWrites(); err != nil {
			return err
		}
		<-ctx.Done()
	}
	return nil
}

func (s *site) startServices() error {
	iris := s.freeAddr()
	tm1 := s.freeAddr()
	model := filepath.Join(s.dir, "model.json")
	simulator := filepath.Join(s.bin, "sluice-sim")
	if err := errors.Join(os.WriteFile(model, []byte(tm1Model), 0o600),
		s.add(&process{name: "iris", program: simulator, args: []string{"iris", "--addr", iris}}),
		s.add(&process{name: "tm1", program: simulator, args: []string{"tm1", "--addr", tm1, "--model", model}}),
	); err != nil {
		return err
	}
	s.token = rand.Text()
	s.services = map[string][]*process{}
	key := "SLUICE_SECRET_KEY=" + rand.Text() + rand.Text()
	silentURL, err := s.silentTarget.toPostgres(s.postgres.LocalURL())
	if err != nil {
		return err
	}
	for name, count := range replicas {
		for i := range count {
			p := &process{name: name + strconv.Itoa(i), program: filepath.Join(s.bin, name), addr: s.freeAddr(), link: &link{}}
			natsURL, databaseURL, err := s.connect(p.link)
			if err != nil {
				return err
			}
			p.env = []string{
				"SLUICE_NATS_URL=" + natsURL, "SLUICE_ARTIFACTS_URL=" + filepath.Join(s.dir, "artifacts"),
				"SLUICE_HTTP_ADDR=" + p.addr, "SLUICE_WORKER_TIMEOUT=4s",
			}
			if name == "gateway" || name == "scheduler" {
				p.env = append(p.env, key, "SLUICE_DATABASE_URL="+databaseURL)
			}
			if name == "gateway" {
				p.env = append(p.env, "SLUICE_TOKEN="+s.token, "SLUICE_CONN_DATA="+s.postgres.LocalURL(), "SLUICE_CONN_SILENT="+silentURL,
					"SLUICE_CONN_IRIS=iris://_SYSTEM:SYS@"+iris+"/USER", "SLUICE_CONN_TM1=tm1://admin:apple@"+tm1+"?ssl=false")
			}
			s.services[name] = append(s.services[name], p)
			if err := s.add(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// connect returns the addresses of NATS and of Sluice's database by way of a link.
func (s *site) connect(l *link) (natsURL, databaseURL string, err error) {
	var urls []string
	for _, node := range s.nodes {
		addr, err := l.to("tcp", node.addr)
		if err != nil {
			return "", "", err
		}
		urls = append(urls, "nats://"+addr)
	}
	databaseURL, err = l.toPostgres(s.postgres.StateURL())
	return strings.Join(urls, ","), databaseURL, err
}

// crashPostgres stops the server with no checkpoint, so that it has to recover from its log.
func (s *site) crashPostgres(ctx context.Context) error {
	text, err := os.ReadFile(filepath.Join(s.dir, "postgres", "data", "postmaster.pid"))
	if err != nil {
		return err
	}
	first, _, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(first)
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGQUIT); err != nil {
		return err
	}
	time.Sleep(500 * time.Millisecond)
	return s.restartPostgres(ctx)
}

// restartPostgres starts the server once it has ended, unless it recovers by itself.
func (s *site) restartPostgres(ctx context.Context) error {
	return await(ctx, "Postgres is back", func(attempt context.Context) error {
		if _, err := s.postgres.RestartIfDown(ctx); err != nil {
			return err
		}
		return s.state.Ping(attempt)
	})
}

func (s *site) close() error {
	for _, p := range s.all {
		p.kill()
		if p.link != nil {
			p.link.close()
		}
	}
	s.silentTarget.close()
	if s.conn != nil {
		s.conn.Close()
	}
	for _, pool := range []*pgxpool.Pool{s.state, s.data} {
		if pool != nil {
			pool.Close()
		}
	}
	if s.postgres == nil {
		return nil
	}
	return s.postgres.Close()
}
