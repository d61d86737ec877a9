// Package mysql is the dialect of MySQL and MariaDB.
package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// Dialect implements [sqldb.Dialect]. Each session has a connection of its own.
type Dialect struct{}

// session implements [sqldb.Session].
type session struct {
	*stdsql.Conn
	*stdsql.Catalog
	*stdsql.Scratch
	*stdsql.Direct
	serverErrors
	types

	link stdsql.Link
	// id is the server's for the session.
	id        string
	isMariaDB bool
	// needsPrimaryKey says that the server wants every table to have one.
	needsPrimaryKey bool
	// allowsLocalData says that it takes LOAD DATA LOCAL.
	allowsLocalData bool
	syntax          *sqltext.Syntax
	stopWatching    func()
}

// Unlike BEGIN, turning autocommit off outlasts the commit that DDL makes.
var transactions = &stdsql.TransactionSQL{
	BeginSQL:         []string{"SET autocommit = 0"},
	CommitSQL:        []string{"COMMIT", "SET autocommit = 1"},
	RollbackSQL:      []string{"ROLLBACK", "SET autocommit = 1"},
	ReadCommittedSQL: "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
	IsOpenSQL:        "SELECT 1 FROM DUAL WHERE @@autocommit = 0",
}

// Open implements [sqldb.Dialect].
func (Dialect) Open(ctx context.Context, target connection.Connection, log sqldb.Log) (sqldb.Session, error) {
	link, err := stdsql.Connect(ctx, target, connect)
	if err != nil {
		return nil, stdsql.OpenError(ctx, target, serverErrors{}, err)
	}
	s := &session{link: link}
	s.Conn = stdsql.NewConn(link.Conn, target, log, s, transactions)
	s.Catalog = stdsql.NewCatalog(s.Conn, catalogSQL, s)
	s.Scratch = stdsql.NewScratch(s.Conn, s)
	s.Direct = stdsql.NewDirect(s.Conn, s)
	if err := s.setUp(ctx); err != nil {
		link.HangUp()
		return nil, stdsql.OpenError(ctx, target, s, err)
	}
	s.stopWatching = s.watch(ctx, target)
	return s, nil
}

// Close implements [sqldb.Dialect].
func (Dialect) Close() {}

const noSelectLimit = "sql_select_limit = 18446744073709551615"

var (
	// addedModes make errors of what the server would otherwise change in silence.
	addedModes = []string{"STRICT_ALL_TABLES", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "NO_ENGINE_SUBSTITUTION", "NO_AUTO_VALUE_ON_ZERO"}
	// removedModes change values, or the meaning of types. They are all that Sluice takes from the server's sql_mode.
	removedModes = []string{"PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL", "ORACLE", "MAXDB"}
)

// setUp learns how the server is set, and makes sure that no setting changes a value.
func (s *session) setUp(ctx context.Context) error {
	// Only MariaDB reads what is in the comment.
	found, err := s.Rows(ctx, "SELECT CONNECTION_ID(), VERSION(), @@sql_mode, @@local_infile /*M! , @@innodb_force_primary_key */ LIMIT 1")
	if err != nil {
		return err
	}
	s.id = found[0][0]
	s.isMariaDB = strings.Contains(found[0][1], "MariaDB")
	s.allowsLocalData = found[0][3] == "1"
	modes := slices.DeleteFunc(strings.Split(found[0][2], ","), func(mode string) bool { return mode == "" || slices.Contains(removedModes, mode) })
	s.syntax = Syntax(modes...)
	// A session cannot set the server's keepalives, so wait_timeout ends one whose executor has vanished.
	settings := fmt.Sprintf("SET NAMES utf8mb4, autocommit = 1, time_zone = '+00:00', %s, wait_timeout = %.0f, sql_mode = %s",
		noSelectLimit, sqldb.KeepAliveLimit.Seconds(), s.syntax.String(strings.Join(append(modes, addedModes...), ",")))
	if err := s.Send(ctx, settings); err != nil {
		return err
	}
	if s.isMariaDB {
		s.needsPrimaryKey = slices.Contains(found[0][4:], "1")
		return nil
	}
	keyRules, err := s.Rows(ctx, `SHOW SESSION VARIABLES
		WHERE Variable_name IN ('sql_require_primary_key', 'sql_generate_invisible_primary_key') AND Value = 'ON'`)
	s.needsPrimaryKey = len(keyRules) > 0
	return err
}

// Syntax returns how SQL is spelled under the modes of an sql_mode.
func Syntax(modes ...string) *sqltext.Syntax {
	syntax := &sqltext.Syntax{
		NameQuotes: "`", StringQuotes: `'"`, Backslashes: !slices.Contains(modes, "NO_BACKSLASH_ESCAPES"), MySQLComments: true,
		MaxName: 64, BasicNames: true, NoRows: "SELECT NULL FROM DUAL WHERE 1 = 0", ZonedTime: "2006-01-02 15:04:05.999999",
	}
	if slices.Contains(modes, "ANSI_QUOTES") {
		syntax.NameQuotes = "`\""
		syntax.StringQuotes = "'"
	}
	return syntax
}

// HasChangedQuoting implements [stdsql.QuotingChecker].
func (s *session) HasChangedQuoting(ctx context.Context) (bool, error) {
	found, err := s.Rows(ctx, "SELECT @@character_set_client, @@sql_mode LIMIT 1")
	if err != nil {
		return false, err
	}
	now := Syntax(strings.Split(found[0][1], ",")...)
	isUTF8 := strings.HasPrefix(found[0][0], "utf8")
	return !isUTF8 || now.Backslashes != s.syntax.Backslashes || now.StringQuotes != s.syntax.StringQuotes, nil
}

func (s *session) Syntax() *sqltext.Syntax { return s.syntax }

func (s *session) System() string {
	if s.isMariaDB {
		return "mariadb"
	}
	return "mysql"
}

func (s *session) CommitsOn(statement *sqltext.Statement) bool { return statement.Defines }

func (s *session) FirstRow(ctx context.Context, query *sqltext.Statement, sink sqldb.RowSink) (bool, error) {
	return s.FirstRowLimited(ctx, "SET sql_select_limit = 1", "SET "+noSelectLimit, query, sink)
}

// watch starts what goes on beside the session's statements, and returns what stops it.
func (s *session) watch(ctx context.Context, target connection.Connection) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() {
		for retry.Sleep(ctx, sqldb.KeepAlive.Interval) {
			s.Ping(ctx)
		}
	})
	stopLocks := s.link.WatchLocks(ctx, target, s.Log(), blockers(s.id)...)
	return func() {
		cancel()
		stopLocks()
		heartbeat.Wait()
	}
}

// StopStatement implements [stdsql.Stopper]. The statement's own answer tells whether it worked.
func (s *session) StopStatement(ctx context.Context) {
	_, _ = s.link.DB.ExecContext(ctx, "KILL QUERY "+s.id)
}

// Close hangs up. For a cancelled statement the driver does no more than that, which leaves
// it running, so the session is then killed from another connection.
func (s *session) Close(ctx context.Context) {
	s.stopWatching()
	_ = s.link.Conn.Close()
	if ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stdsql.StopTimeout)
		defer cancel()
		_, _ = s.link.DB.ExecContext(ctx, "KILL "+s.id) // it fails if the session has ended
	}
	_ = s.link.DB.Close()
}
