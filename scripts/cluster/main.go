// Command cluster runs a production deployment as plain processes on loopback, until it is interrupted: three NATS
// servers and Postgres behind PgBouncer, all over TLS, an S3 server, Jaeger, a mail catcher, the simulators, and two of
// each service, which share no folder. It keeps nothing. Run it from the repository's root, as `make cluster` does.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	c, err := start(ctx, ".")
	if err != nil {
		return err
	}
	defer c.close()
	link, err := c.sluice("users", "link")
	if err != nil {
		return err
	}
	fmt.Printf("export SLUICE_URL=%s SLUICE_TOKEN=%s\n\n", c.url("gateway-0"), c.secrets["SLUICE_TOKEN"])
	fmt.Printf("Web UI  %s\nTraces  %s/api/services\nMail    %s\nLogs    %s\n\nCtrl-C stops it all.\n", link, c.url("jaeger"), c.url("mailpit"), c.path("logs"))
	<-ctx.Done()
	return nil
}
