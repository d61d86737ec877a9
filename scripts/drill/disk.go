package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// A real disk can only be filled with privileges, so these faults make the writes fail in other ways.
const diskFullFor = 3 * time.Second

// fillPostgresDisk keeps the server from opening its next WAL segment. As on a full disk, it panics, and cannot recover.
func (s *site) fillPostgresDisk(ctx context.Context, _ int) error {
	admin, err := pgx.Connect(ctx, s.postgres.AdminURL())
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	wal := filepath.Join(s.dir, "postgres", "data", "pg_wal")
	if err := os.Chmod(wal, 0); err != nil {
		return err
	}
	err = await(ctx, "Postgres has failed", func(ctx context.Context) error {
		if _, err := admin.Exec(ctx, "SELECT pg_logical_emit_message(true, 'drill', ''), pg_switch_wal()"); err == nil {
			return errNotYet
		}
		return nil
	})
	time.Sleep(diskFullFor)
	if err := errors.Join(err, os.Chmod(wal, 0o700)); err != nil {
		return err
	}
	return s.restartPostgres(ctx)
}

// fillNodeDisk has a NATS node fail every write. Such a node has to be restarted once it has room.
func (s *site) fillNodeDisk(_ context.Context, pick int) error {
	node := s.nodes[pick%len(s.nodes)]
	node.exitExpected.Store(true)
	node.signal(diskFullSignal)
	time.Sleep(diskFullFor)
	node.kill()
	return node.start()
}

// diskFullSignal has a node call refuseWrites.
const diskFullSignal = syscall.SIGUSR1

// refuseWrites limits this process's files to no bytes.
func refuseWrites() error { return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{}) }
