package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/local/home"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// The broker's room for Sluice's streams, which take it only as they fill.
const (
	brokerMemory = 1 << 30
	brokerDisk   = 2 << 30
)

// failuresBeforeRestart is how many checks in a row the broker must fail. It fails one while it creates a stream.
const failuresBeforeRestart = 3

type brokerSettings struct {
	// Addr opens the broker of `sluice up` to other systems.
	Addr string `env:"SLUICE_NATS_ADDR"`
}

// startBroker runs a NATS server, and returns how to connect to it from this process.
func (s *Stack) startBroker(ctx context.Context, options Options, settings brokerSettings) ([]nats.Option, error) {
	own := &server.User{Username: "sluice", Password: rand.Text()}
	config := &server.Options{
		DontListen: true, NoSigs: true, NoLog: true, Users: []*server.User{own},
		JetStream: true, JetStreamMaxMemory: brokerMemory, JetStreamMaxStore: brokerDisk, StoreDir: options.Home.Path("nats"), SyncAlways: true,
	}
	var scratch string
	var err error
	if options.Only != nil {
		// A `sluice run` takes no triggers. JetStream checks a folder as it starts, but it then stays empty.
		scratch, err = os.MkdirTemp("", "sluice-nats-")
		config.StoreDir = scratch
		defer os.RemoveAll(scratch)
	} else if settings.Addr != "" {
		err = openToOthers(config, settings.Addr, options.Home)
	}
	if err != nil {
		return nil, err
	}
	broker := &embeddedBroker{config: config}
	s.undo = append(s.undo, func() error {
		broker.stop()
		return os.RemoveAll(scratch)
	})
	if err := broker.start(); err != nil {
		return nil, err
	}
	if !config.DontListen {
		s.BrokerAddr = broker.current.Load().Addr().String()
	}
	if options.Only == nil {
		s.checks.Add(broker.check)
		s.supervise(ctx, "The embedded NATS server", broker.restartIfDown)
	}
	return []nats.Option{nats.InProcessServer(broker), nats.UserInfo(own.Username, own.Password)}, nil
}

// An embeddedBroker is a NATS server that can be replaced. One whose disk was full never writes again.
type embeddedBroker struct {
	config  *server.Options
	current atomic.Pointer[server.Server]
	// failures counts the checks in a row that restartIfDown has seen fail.
	failures int
}

// InProcessConn implements nats.InProcessConnProvider.
func (b *embeddedBroker) InProcessConn() (net.Conn, error) { return b.current.Load().InProcessConn() }

func (b *embeddedBroker) start() error {
	broker, err := server.NewServer(b.config.Clone())
	if err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	broker.Start()
	b.current.Store(broker)
	if !broker.JetStreamEnabled() || !broker.ReadyForConnections(10*time.Second) {
		b.stop() // so that check fails, even if it only lacks its port
		return errors.New("the embedded NATS server did not start")
	}
	b.failures = 0
	return nil
}

func (b *embeddedBroker) stop() {
	if broker := b.current.Load(); broker != nil {
		broker.Shutdown()
		broker.WaitForShutdown()
	}
}

func (b *embeddedBroker) check(context.Context) error {
	broker := b.current.Load()
	health := broker.Healthz(&server.HealthzOptions{Details: true})
	// The server gives itself a millisecond to see that it takes connections, which it misses on a busy machine.
	isOfStorage := func(problem server.HealthzError) bool { return problem.Type != server.HealthzErrorConn }
	if !broker.JetStreamEnabled() || slices.ContainsFunc(health.Errors, isOfStorage) {
		return errors.New("the embedded NATS server cannot store messages; is the disk full?")
	}
	return nil
}

func (b *embeddedBroker) restartIfDown(ctx context.Context) (restarted bool, err error) {
	if b.check(ctx) == nil {
		b.failures = 0
		return false, nil
	}
	b.failures++
	if b.failures < failuresBeforeRestart {
		return false, nil
	}
	// The server rewrites its files as it starts, which is only safe with room for that.
	if err := checkWritable(b.config.StoreDir); err != nil {
		return false, err
	}
	b.stop()
	return true, b.start()
}

func checkWritable(dir string) error {
	file, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 1<<20))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// openToOthers adds a user who may only publish triggers, and one who may only follow lifecycle events.
func openToOthers(config *server.Options, addr string, dir home.Home) error {
	// The server would not say why it cannot listen.
	trial, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("SLUICE_NATS_ADDR: %w", err)
	}
	host, port, _ := net.SplitHostPort(trial.Addr().String())
	if err := trial.Close(); err != nil {
		return err
	}
	config.DontListen = false
	config.Host = host
	config.Port, _ = strconv.Atoi(port)
	only := func(subjects []string) *server.SubjectPermission {
		if len(subjects) == 0 {
			return &server.SubjectPermission{Deny: []string{">"}}
		}
		return &server.SubjectPermission{Allow: subjects}
	}
	files := map[string]string{"trigger": home.TriggerPasswordFile, "follower": home.FollowerPasswordFile}
	for _, external := range events.ExternalUsers() {
		file := files[external.Name]
		user := &server.User{Username: external.Name, Permissions: &server.Permissions{Publish: only(external.Publish), Subscribe: only(external.Subscribe)}}
		user.Password, err = dir.Secret(file)
		if err != nil {
			return err
		}
		config.Users = append(config.Users, user)
	}
	return nil
}
