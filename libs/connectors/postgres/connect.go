package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/postgres/pgspec"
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
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: answerTimeout}
	}
	s.conn, err = pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && isRefusedLogin(refusal.Code) {
		return fault.Permanent(fmt.Errorf("connection %q: the server refused the login: %s", s.target.ID, refusal.Message))
	} else if err != nil && ctx.Err() == nil && isDown(err) {
		return fault.Unreachable(fmt.Errorf("connection %q: %w", s.target.ID, err))
	} else if err != nil {
		return fmt.Errorf("connection %q: %w", s.target.ID, err)
	}
	s.attributes = []attribute.KeyValue{
		semconv.DBSystemNamePostgreSQL, semconv.DBNamespace(config.Database), semconv.ServerAddress(config.Host), semconv.ServerPort(int(config.Port)),
	}
	err = s.pinSettings(ctx)
	if err == nil {
		err = s.greet(ctx)
	}
	if err != nil {
		s.disconnect()
	}
	return err
}

func parseConfig(c connection.Connection) (*pgconn.Config, error) {
	values, err := pgspec.Connector.Values(c)
	if err != nil {
		return nil, err
	}
	var settings strings.Builder
	set := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&settings, "%s='%s' ", key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
		}
	}
	set("host", c.Host)
	set("user", c.Login)
	set("dbname", c.Schema)
	if c.Port != 0 {
		set("port", strconv.Itoa(c.Port))
	}
	for key, value := range values {
		set(key, value)
	}
	config, err := pgconn.ParseConfig(settings.String())
	if err != nil {
		// The error's own text quotes the settings, which may hold a key's password.
		return nil, errors.Join(errors.New("its settings are not valid"), errors.Unwrap(err))
	}
	// Never the password that the executor's own environment or home folder offers.
	config.Password = cmp.Or(c.Password, values["password"])
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, KeepAliveConfig: sqldb.KeepAlive}).DialContext
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["standard_conforming_strings"] = "on"
	config.RuntimeParams["DateStyle"] = "ISO"
	return config, nil
}

// findPins gives a SET for each setting that would round a float, or change how a value is written or read.
// They are not sent with the login, as DateStyle is, since a pooler would refuse them there.
const findPins = `SELECT concat_ws('; ',
	CASE WHEN current_setting('extra_float_digits')::int < 1 THEN 'SET extra_float_digits = 3' END,
	CASE WHEN current_setting('IntervalStyle') <> 'postgres' THEN 'SET IntervalStyle = postgres' END,
	CASE WHEN current_setting('bytea_output') <> 'hex' THEN 'SET bytea_output = hex' END,
	CASE WHEN current_setting('array_nulls') <> 'on' THEN 'SET array_nulls = on' END)`

func (s *session) pinSettings(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	found, err := s.lookUp(ctx, findPins)
	if err != nil || found[0][0] == "" {
		return err
	}
	s.pins = found[0][0]
	return s.send(ctx, s.pins)
}
