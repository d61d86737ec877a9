package stack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/events"
	"github.com/sluice-workflows/sluice/libs/home"
)

// The broker's room for Sluice's streams, which take it only as they fill.
const (
	brokerMemory = 1 << 30
	brokerDisk   = 2 << 30
)

type brokerSettings struct {
	// Addr opens the broker of `sluice up` to other systems.
	Addr string `env:"SLUICE_NATS_ADDR"`
}

// startBroker runs a NATS server, and returns how to connect to it from this process.
func (s *Stack) startBroker(options Options, settings brokerSettings) ([]nats.Option, error) {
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
	broker, err := server.NewServer(config)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	broker.Start()
	s.undo = append(s.undo, func() error {
		broker.Shutdown()
		broker.WaitForShutdown()
		return os.RemoveAll(scratch)
	})
	if !broker.ReadyForConnections(10*time.Second) || !broker.JetStreamEnabled() {
		return nil, errors.New("the embedded NATS server did not start")
	}
	if !config.DontListen {
		s.BrokerAddr = broker.Addr().String()
	}
	return []nats.Option{nats.InProcessServer(broker), nats.UserInfo(own.Username, own.Password)}, nil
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
	config.DontListen, config.Host = false, host
	config.Port, _ = strconv.Atoi(port)
	only := func(subjects []string) *server.SubjectPermission {
		if len(subjects) == 0 {
			return &server.SubjectPermission{Deny: []string{">"}}
		}
		return &server.SubjectPermission{Allow: subjects}
	}
	files := map[string]string{"trigger": home.TriggerPasswordFile, "follower": home.FollowerPasswordFile}
	for _, outsider := range events.Outsiders() {
		file := files[outsider.Name]
		user := &server.User{Username: outsider.Name, Permissions: &server.Permissions{Publish: only(outsider.Publish), Subscribe: only(outsider.Subscribe)}}
		if user.Password, err = dir.Secret(file); err != nil {
			return err
		}
		config.Users = append(config.Users, user)
	}
	return nil
}
