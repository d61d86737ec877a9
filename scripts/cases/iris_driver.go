package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

const irisTimeout = 20 * time.Second

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// checkDriver has the driver make the transcript's calls, against a server that replays its frames.
func (t transcript) checkDriver(exchanges []exchange) error {
	ctx, cancel := context.WithTimeout(context.Background(), irisTimeout)
	defer cancel()
	listener, err := listen(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	if t.Calls == nil && t.Login == nil {
		t.Calls, exchanges = callsOfCapture(exchanges)
	}
	server := newReplay(exchanges)
	config := &iris.Config{Addr: listener.Addr().String(), Protocol: server.protocol}
	if t.Login != nil {
		config.Namespace = t.Login.Namespace
		config.User = t.Login.User
		config.Password = t.Login.Password
	}
	replayed := make(chan error, 1)
	go func() { replayed <- server.serve(listener) }()
	db := sql.OpenDB(config)
	err = t.makeCalls(ctx, db)
	_ = db.Close()
	_ = listener.Close()
	err = errors.Join(<-replayed, err)
	if err != nil {
		return err
	}
	if !t.acceptsLogin(server.login.User, server.login.Password, server.login.Namespace) {
		return errors.New("the driver's login is not the one given")
	}
	return t.checkValues(server.sets, true)
}

var markers = regexp.MustCompile(`:%qpar\(\d+\)`)

// callsOfCapture reads the calls off an excerpt of traffic, and makes up what came before it.
func callsOfCapture(exchanges []exchange) (calls []irisCall, whole []exchange) {
	inTransaction, queried := false, false
	for _, e := range exchanges {
		request, _ := wire.ParseRequest(e.request)
		call := irisCall{Op: "exec", SQL: markers.ReplaceAllString(request.SQL, "?"), Prepared: e.request.Code == wire.Prepare}
		for _, value := range slices.Concat(request.Sets...) {
			call.Params = append(call.Params, irisValue{map[bool]string{true: "null", false: "string"}[value == nil], wire.FormatValue(value)})
		}
		switch code := e.request.Code; {
		case code == wire.DirectUpdate && isStart(request.SQL):
			call.Op = "begin"
			inTransaction = true
		case code == wire.DirectQuery:
			call.Op = "query"
			queried = true
		case code == wire.Commit, code == wire.Rollback:
			if !inTransaction {
				calls = append(calls, irisCall{Op: "unrecorded begin"})
			}
			call.Op = map[bool]string{true: "commit", false: "rollback"}[code == wire.Commit]
			inTransaction = false
		case code == wire.Fetch && !queried:
			description := wire.List{}.Columns([]wire.Column{{Name: "N"}}, wire.PackedRows).Parameters(nil)
			whole = append(whole, madeUp(wire.DirectQuery, description, nil))
			call = irisCall{Op: "query", SQL: "SELECT N FROM T"}
		case code != wire.DirectUpdate:
			call.Op = ""
		}
		whole = append(whole, e)
		if call.Op != "" {
			calls = append(calls, call)
		}
	}
	return calls, whole
}

// A caller runs statements on a connection, or in its transaction.
type caller interface {
	PrepareContext(context.Context, string) (*sql.Stmt, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

// A result is what the driver gave for a call.
type result struct {
	columns  []string
	rows     [][]any
	affected int64
	err      error
}

func (t transcript) makeCalls(ctx context.Context, db *sql.DB) error {
	conn, err := db.Conn(ctx)
	switch {
	case err != nil && len(t.Expected) > 0:
		return t.Expected[0].check(result{err: err})
	case err != nil:
		return err
	case len(t.Calls) == 0 && len(t.Expected) > 0:
		return errors.Join(conn.Close(), t.Expected[0].check(result{}))
	}
	defer conn.Close()
	var tx *sql.Tx
	var results []result
	for _, call := range t.Calls {
		var got result
		switch {
		case strings.HasSuffix(call.Op, "begin"):
			tx, got.err = conn.BeginTx(ctx, nil)
			if tx != nil {
				defer tx.Rollback()
			}
		case call.Op == "commit" && tx != nil:
			got.err = tx.Commit()
			tx = nil
		case call.Op == "rollback" && tx != nil:
			got.err = tx.Rollback()
			tx = nil
		case tx != nil:
			got = call.make(ctx, tx)
		default:
			got = call.make(ctx, conn)
		}
		if call.Op != "unrecorded begin" {
			results = append(results, got)
		}
	}
	return t.checkResults(results)
}

func (t transcript) checkResults(results []result) error {
	if t.Expected != nil && len(t.Expected) != len(results) {
		return fmt.Errorf("want %d results, got %d", len(t.Expected), len(results))
	}
	for i, got := range results {
		var want irisOutcome
		if t.Expected != nil {
			want = t.Expected[i]
		} else if last := t.Frames[len(t.Frames)-1]; last.From == "server" && i == len(results)-1 && len(last.Hex) >= wire.HeaderSize {
			if status := wire.Code(last.Hex[12]) | wire.Code(last.Hex[13])<<8; status.Failed() {
				want.SQLCode = -int(status)
			}
		}
		if err := want.check(got); err != nil {
			return fmt.Errorf("call %d: %w", i+1, err)
		}
	}
	return nil
}

func (c irisCall) args() ([]any, error) {
	if c.Op != "batch" {
		return natives(c.Params)
	}
	sets := make([][]any, len(c.Sets))
	for i, set := range c.Sets {
		var err error
		sets[i], err = natives(set)
		if err != nil {
			return nil, err
		}
	}
	return []any{sets}, nil
}

func (c irisCall) make(ctx context.Context, on caller) (got result) {
	args, err := c.args()
	query := func() (*sql.Rows, error) { return on.QueryContext(ctx, c.SQL, args...) }
	exec := func() (sql.Result, error) { return on.ExecContext(ctx, c.SQL, args...) }
	if c.Prepared && err == nil {
		var statement *sql.Stmt
		statement, err = on.PrepareContext(ctx, c.SQL)
		if err == nil {
			defer statement.Close()
		}
		query = func() (*sql.Rows, error) { return statement.QueryContext(ctx, args...) }
		exec = func() (sql.Result, error) { return statement.ExecContext(ctx, args...) }
	}
	switch {
	case err != nil:
		return result{err: err}
	case c.Op == "exec", c.Op == "batch":
		done, err := exec()
		got.err = err
		if err == nil {
			got.affected, got.err = done.RowsAffected()
		}
		return got
	case c.Op != "query":
		return result{err: fmt.Errorf("there is no call %q here", c.Op)}
	}
	rows, err := query()
	if err != nil {
		return result{err: err}
	}
	defer rows.Close()
	for got.columns, got.err = rows.Columns(); got.err == nil && rows.Next(); {
		row, targets := make([]any, len(got.columns)), make([]any, len(got.columns))
		for i := range row {
			targets[i] = &row[i]
		}
		got.rows = append(got.rows, row)
		got.err = rows.Scan(targets...)
	}
	got.err = errors.Join(got.err, rows.Err())
	return got
}

func (want irisOutcome) check(got result) error {
	refusal, refused := errors.AsType[*iris.Error](got.err)
	switch {
	case want.SQLCode != 0 && (!refused || refusal.Code != want.SQLCode):
		return fmt.Errorf("want SQLCODE %d, got %v", want.SQLCode, fmt.Sprint(got.err))
	// The text cannot be expected if the recorded client never asked for it.
	case want.SQLCode != 0 && !strings.Contains(refusal.Message, want.Error) && refusal.Message != unrecordedText:
		return fmt.Errorf("want the text %q, got %q", want.Error, refusal.Message)
	case want.SQLCode == 0 && want.Error != "" && (got.err == nil || !strings.Contains(got.err.Error(), want.Error)):
		return fmt.Errorf("want the error %q, got %v", want.Error, fmt.Sprint(got.err))
	case want.SQLCode == 0 && want.Error == "" && got.err != nil:
		return got.err
	case want.Affected != nil && got.affected != *want.Affected:
		return fmt.Errorf("want %d rows affected, got %d", *want.Affected, got.affected)
	case want.Columns != nil && !slices.Equal(got.columns, want.Columns):
		return fmt.Errorf("want the columns %q, got %q", want.Columns, got.columns)
	case want.Rows != nil && !slices.EqualFunc(want.Rows, got.rows, func(w []irisValue, g []any) bool { return slices.EqualFunc(w, g, irisValue.matches) }):
		return fmt.Errorf("want the rows %.80v, got %.80v", want.Rows, got.rows)
	}
	return nil
}

// acceptsLogin is true of any login if the transcript gives none.
func (t transcript) acceptsLogin(user, password, namespace string) bool {
	if t.Login == nil {
		return true
	}
	return user == t.Login.User && password == t.Login.Password && strings.EqualFold(namespace, t.Login.Namespace)
}

// checkValues looks for each call's parameters among the sets that a server read. Unless exact,
// others may stand between them, since a client may make parameters of literals.
func (t transcript) checkValues(sets [][]any, exact bool) error {
	for i, call := range t.Calls {
		failed := i < len(t.Expected) && (t.Expected[i].SQLCode != 0 || t.Expected[i].Error != "") || len(t.Expected) < len(t.Calls)
		for _, want := range append(slices.Clip(call.Sets), call.Params) {
			matches := func(got []any) bool { return holds(got, want) && (!exact || len(got) == len(want)) }
			if len(want) > 0 && !failed && !slices.ContainsFunc(sets, matches) {
				return fmt.Errorf("call %d: no request has the values %.80v", i+1, want)
			}
		}
	}
	return nil
}

func holds(got []any, want []irisValue) bool {
	for _, value := range got {
		if len(want) > 0 && want[0].arrived(value) {
			want = want[1:]
		}
	}
	return len(want) == 0
}
