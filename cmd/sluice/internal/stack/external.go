package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/service"
)

// databaseTimeout applies unless the URL sets connect_timeout.
const databaseTimeout = 4 * time.Second

// checkExternalServers tries the servers that the environment names, if any. The services would wait
// for them without end, which suits a deployment but not a person at a terminal.
func checkExternalServers(ctx context.Context, common service.Config, databaseURL string) error {
	if common.NATSURL != "" {
		options, err := common.NATSAccess.Options("gateway")
		if err == nil {
			err = events.Reach(ctx, common.NATSURL, options...)
		}
		if err != nil {
			return err
		}
	}
	if databaseURL != "" {
		return reachDatabase(ctx, databaseURL)
	}
	return nil
}

func reachDatabase(ctx context.Context, url string) error {
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's message may quote a password.
		return errors.New("SLUICE_DATABASE_URL is not a usable Postgres URL")
	}
	config := &pool.ConnConfig.Config
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, databaseTimeout)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return conn.Close(ctx)
	}
	address := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	return fmt.Errorf("cannot use Postgres at %s (SLUICE_DATABASE_URL): %s", address, plainCause(err))
}

// plainCause picks one line from the library's account of every address and mode that it tried.
func plainCause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if unknown, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up the host: " + unknown.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) {
		return "it does not answer"
	}
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
