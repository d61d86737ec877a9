package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

// Ports count from that of Postgres.
const (
	gatewayPort = iota + 1
	natsPort
	schedulerPort
	runnerPort
	loaderPort
	sqlPort
	irisPort
	irisExecutorPort
	tm1Port
	slicerPort
	mariaPort
)

var secretKey = rand.Text() + rand.Text()

func address(port int) string { return "127.0.0.1:" + bench.Port(port) }

// start returns once Sluice is ready. It keeps the state of an earlier start.
func start() {
	database := "SLUICE_DATABASE_URL=" + bench.DSN() + "?sslmode=disable"
	if !is("split") {
		launch("sluice", gatewayPort, append(slices.Concat(dataConnections(), collectTraces()), database, "SLUICE_HOME="+folder("home"), "SLUICE_TOKEN="+token), "up", folder("workflows"))
		awaitReady(gatewayPort)
		return
	}
	startNATS()
	key := "SLUICE_SECRET_KEY=" + secretKey
	launch("gateway", gatewayPort, slices.Concat(executorEnv(), dataConnections(), []string{database, key, "SLUICE_TOKEN=" + token}))
	launch("scheduler", schedulerPort, append(executorEnv(), database, key))
	launch("script-runner", runnerPort, executorEnv())
	awaitReady(gatewayPort, schedulerPort, runnerPort)
}

// executorEnv is what every service of a split deployment is given.
func executorEnv() []string {
	return []string{"SLUICE_NATS_URL=nats://" + address(natsPort), "SLUICE_ARTIFACTS_URL=" + folder("artifacts")}
}

// startNATS syncs file streams on every write, as a deployment must for the trigger stream.
func startNATS() {
	config := fmt.Appendf(nil, "listen: %q\njetstream { store_dir: nats, sync_interval: always }\n", address(natsPort))
	bench.Check(os.WriteFile("nats.conf", config, 0o600))
	bench.Start("nats", nil, bench.Cached("bin/nats-server"), "-c", "nats.conf")
	bench.Await("nats-server", 10*time.Millisecond, 30*time.Second, func() bool { return isListening(natsPort) })
}

func launch(program string, port int, env []string, args ...string) {
	bench.Start(program, append(env, "SLUICE_HTTP_ADDR="+address(port), "SLUICE_PYTHON="+os.Getenv("SLUICE_PYTHON")), filepath.Join(os.Getenv("PEERS_SLUICE_BIN"), program), args...)
}

func awaitReady(ports ...int) {
	for _, port := range ports {
		url := "http://" + address(port) + "/readyz"
		bench.Await(url, 10*time.Millisecond, time.Minute, func() bool {
			response, err := client.Get(url)
			if err != nil {
				return false
			}
			defer response.Body.Close()
			return response.StatusCode == http.StatusOK
		})
	}
}

// folder makes a folder in the scratch directory, and returns its absolute path.
func folder(name string) string {
	bench.Check(os.MkdirAll(name, 0o700))
	return bench.Must(filepath.Abs(name))
}

func isListening(port int) bool {
	conn, err := net.Dial("tcp", address(port))
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}
