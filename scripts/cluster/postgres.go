package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/local/pgcluster"
)

const nobody = 65534

// databaseURL is for a role, through the server with that name: postgres or pgbouncer.
func (c *cluster) databaseURL(server, role, database string) string {
	password := c.secrets[map[string]string{"postgres": "POSTGRES_PASSWORD", "sluice": "STATE_PASSWORD", "etl": "DATA_PASSWORD"}[role]]
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=verify-full&sslrootcert=%s", role, password, c.address(server), database, c.path("tls/ca.crt"))
}

// stateURL prepares no named statements, which PgBouncer has only from 1.21.
func (c *cluster) stateURL(database string) string {
	return c.databaseURL("pgbouncer", "sluice", database) + "&default_query_exec_mode=cache_describe"
}

// unprivileged gives the folder of Postgres and PgBouncer to an account that they agree to run as.
func (c *cluster) unprivileged() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}, filepath.WalkDir(c.path("postgres"), func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, nobody, nobody)
	})
}

func (c *cluster) startPostgres(ctx context.Context) (err error) {
	c.postgresBin, err = pgcluster.Find(ctx)
	if err != nil {
		return err
	}
	err = errors.Join(c.write("postgres/password", "%s", c.secrets["POSTGRES_PASSWORD"]), c.write("postgres/hba", "hostssl all all 127.0.0.1/32 scram-sha-256\n"),
		c.write("postgres/users", "\"sluice\" %q\n\"etl\" %q\n", c.secrets["STATE_PASSWORD"], c.secrets["DATA_PASSWORD"]),
		c.write("postgres/pgbouncer.ini", pgBouncerSettings, c.port("postgres"), c.port("pgbouncer"), c.path("postgres")))
	account, accountErr := c.unprivileged()
	if err := errors.Join(err, accountErr); err != nil {
		return err
	}
	create := exec.Command(filepath.Join(c.postgresBin, "initdb"), "--no-sync", "-U", "postgres", "-E", "UTF8", "--locale", "C",
		"-A", "scram-sha-256", "--pwfile", c.path("postgres/password"), c.path("postgres/data"))
	create.Dir = c.dir
	create.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	if _, err := output(create); err != nil {
		return err
	}
	err = c.launch(&process{name: "postgres", account: account, args: []string{
		filepath.Join(c.postgresBin, "postgres"), "-D", c.path("postgres/data"), "-h", "127.0.0.1", "-p", c.port("postgres"), "-k", "", "--ssl=on",
		"--hba_file=" + c.path("postgres/hba"), "--ssl_cert_file=" + c.path("postgres/tls.crt"), "--ssl_key_file=" + c.path("postgres/tls.key"),
	}})
	if err == nil {
		err = c.awaitDatabase(ctx, "postgres", c.databaseURL("postgres", "postgres", "postgres"))
	}
	if err == nil {
		_, err = c.postgresTool("psql", "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(c.root, "deploy/compose/databases.sql"), c.databaseURL("postgres", "postgres", "postgres"))
	}
	return err
}

func (c *cluster) postgresTool(name string, args ...string) (string, error) {
	command := exec.Command(filepath.Join(c.postgresBin, name), args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "STATE_PASSWORD=" + c.secrets["STATE_PASSWORD"], "DATA_PASSWORD=" + c.secrets["DATA_PASSWORD"]}
	return output(command)
}

func (c *cluster) awaitDatabase(ctx context.Context, server, url string) error {
	return c.await(ctx, server, func() error {
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

const pgBouncerSettings = `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
pool_mode = transaction
default_pool_size = 10
server_round_robin = 1
auth_type = scram-sha-256
auth_file = %[3]s/users
client_tls_sslmode = require
client_tls_cert_file = %[3]s/tls.crt
client_tls_key_file = %[3]s/tls.key
server_tls_sslmode = verify-full
server_tls_ca_file = %[3]s/ca.crt
`

func (c *cluster) startPgBouncer(ctx context.Context) error {
	if err := c.launch(&process{name: "pgbouncer", account: c.process("postgres").account, args: []string{c.tool("pgbouncer"), c.path("postgres/pgbouncer.ini")}}); err != nil {
		return err
	}
	return c.awaitDatabase(ctx, "pgbouncer", c.stateURL("sluice"))
}
