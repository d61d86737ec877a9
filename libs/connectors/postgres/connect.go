package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

func (s *session) connect(ctx context.Context) error {
	config, err := parseConfig(s.target)
	if err != nil {
		return fault.Permanent(fmt.Errorf("connection %q: %w", s.target.ID, err))
	}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		// A script's own BEGIN is no news inside the transaction that the task began for it.
		if s.log != nil && notice.Code != activeTransaction {
			s.log.Printf("%s", wordNotice(notice))
		}
	}
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: patience}
	}
	s.conn, err = pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && isRefusedLogin(refusal.Code) {
		return fault.Permanent(fmt.Errorf("connection %q: the server refused the login: %s", s.target.ID, refusal.Message))
	} else if err != nil && ctx.Err() == nil && isDown(err) {
		return fault.Unreachable(fmt.Errorf("connection %q: %w", s.target.ID, err))
	} else if err != nil {
		return fmt.Errorf("connection %q: %w", s.target.ID, err)
	}
	s.attributes = serverAttributes(config)
	err = s.greet(ctx)
	if err != nil {
		s.disconnect()
	}
	return err
}

// The keys of a connection's extra that are passed on. The rest are meant for
// other programs, and the server would refuse them.
var (
	driverKeys = []string{
		"host", "port", "user", "dbname", "connect_timeout", "target_session_attrs", "channel_binding",
		"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword",
	}
	serverKeys = []string{"application_name", "options", "search_path", "timezone", "statement_timeout", "lock_timeout"}
)

func parseConfig(c connection.Connection) (*pgconn.Config, error) {
	var settings strings.Builder
	set := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&settings, "%s='%s' ", key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
		}
	}
	set("connect_timeout", "10")
	set("application_name", "sluice")
	set("host", c.Host)
	set("user", c.Login)
	set("dbname", c.Schema)
	if c.Port != 0 {
		set("port", strconv.Itoa(c.Port))
	}
	for _, key := range slices.Concat(driverKeys, serverKeys) {
		set(key, c.Extra[key])
	}
	config, err := pgconn.ParseConfig(settings.String())
	if err != nil {
		// The error's own text quotes the settings, which may hold a key's password.
		return nil, errors.Join(errors.New("its settings are not valid"), errors.Unwrap(err))
	}
	// Never the password that the executor's own environment or home folder offers.
	config.Password = c.Password
	if c.Password == "" {
		config.Password = c.Extra["password"]
	}
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, KeepAliveConfig: sqldb.KeepAlive}).DialContext
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["standard_conforming_strings"] = "on"
	config.RuntimeParams["DateStyle"] = "ISO"
	return config, nil
}
