package gateway_test

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/services/gateway"
	"github.com/sluice-workflows/sluice/services/gateway/internal/retention"
)

func TestTheDefaultTermsRemoveARunWithItsArtifactsAndRememberItsTick(t *testing.T) {
	ctx := t.Context()
	database := pgtest.NewDatabase(t)
	artifacts := t.TempDir()
	db := must(store.Open(ctx, database))
	conn := must(pgx.Connect(ctx, database))
	defer db.Close()
	defer conn.Close(ctx)
	must(0, db.Migrate(ctx))
	var batch store.Batch
	for _, days := range []int{92, 88} {
		at := time.Now().UTC().AddDate(0, 0, -days).Truncate(24 * time.Hour)
		run := record.Run{ID: store.FirstIDAt(at), Workflow: "flow", Kind: record.Scheduled, State: record.Success, LogicalDate: at, CreatedAt: at, EndedAt: at}
		batch.Runs = append(batch.Runs, run)
		must(0, os.MkdirAll(filepath.Join(artifacts, artifact.RunFolder(run.ID), "files"), 0o700))
	}
	must(db.Scheduling.Commit(ctx, &batch))
	must(conn.Exec(ctx, `
		UPDATE sluice.retention SET began_at = now() - interval '2h';
		INSERT INTO sluice.audit (at, actor, address, action, target, detail, refused)
		SELECT now() - days * interval '1 day', 'ada', '', days::text, '', '', false FROM unnest('{401,399}'::int[]) AS days`))
	s := newSite(t, func(c *gateway.Config) {
		c.DatabaseURL = database
		c.ArtifactsURL = artifacts
	})

	has := func(run uuid.UUID) bool {
		_, err := os.Stat(filepath.Join(artifacts, artifact.RunFolder(run)))
		return err == nil
	}
	for deadline := time.Now().Add(time.Minute); has(batch.Runs[0].ID); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the old run's artifacts stay")
		}
	}
	if entries := must(db.AuditLog.List(ctx, store.AuditFilter{Limit: 9})); !has(batch.Runs[1].ID) || len(entries) != 1 || entries[0].Action != "399" {
		t.Errorf("the later run's artifacts are kept: %t; the audit log is %v", has(batch.Runs[1].ID), entries)
	}
	must(s.PutWorkflow(ctx, "flow", []byte("schedule: '@daily'\ntasks: {hello: {type: echo}}")))
	day := batch.Runs[0].LogicalDate.Format(time.DateOnly)
	for reprocess, want := range map[string]string{"none": "keep", "failed": "keep", "completed": "create"} {
		if runs := must(s.Backfill(ctx, "flow", api.Backfilling{From: day, To: day, Reprocess: reprocess, DryRun: true})).Runs; runs[0].Action != want {
			t.Errorf("with %s, a backfill of the removed tick would %s it", reprocess, runs[0].Action)
		}
	}
}

func TestTheFilesThatTasksWroteOutliveTheirRunUnlessTheyHaveATerm(t *testing.T) {
	for name, term := range map[string]retention.Term{"by default": 0, "with a term": retention.Term(200 * 24 * time.Hour)} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			database := pgtest.NewDatabase(t)
			artifacts := t.TempDir()
			db := must(store.Open(ctx, database))
			conn := must(pgx.Connect(ctx, database))
			defer db.Close()
			defer conn.Close(ctx)
			must(0, db.Migrate(ctx))
			must(conn.Exec(ctx, "UPDATE sluice.retention SET began_at = now() - interval '2h'"))
			write := func(daysAgo int, name string) (exists func() bool) {
				file := filepath.Join(artifacts, artifact.RunFolder(store.FirstIDAt(time.Now().Truncate(24*time.Hour).AddDate(0, 0, -daysAgo))), name)
				must(0, os.MkdirAll(filepath.Dir(file), 0o700))
				must(0, os.WriteFile(file, nil, 0o600))
				return func() bool { _, err := os.Stat(file); return err == nil }
			}
			oldest := write(300, "work/out/report.csv")
			old := write(100, "work/report.csv")
			value := write(100, "value")
			newSite(t, func(c *gateway.Config) {
				c.DatabaseURL = database
				c.ArtifactsURL = artifacts
				c.Retention.Files = term
			})
			for deadline := time.Now().Add(time.Minute); value(); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the run's value stays")
				}
			}
			if !old() || oldest() != (term == 0) {
				t.Errorf("the file of 100 days stays: %t; that of 300: %t", old(), oldest())
			}
		})
	}
}

func TestATermIsADurationOrForever(t *testing.T) {
	for text, valid := range map[string]bool{"90d": true, "1h": true, "forever": true, "90": false, "0": false, "never": false} {
		if err := new(retention.Term).UnmarshalText([]byte(text)); (err == nil) != valid {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestAfterReencryptingTheOldKeyIsNotNeeded(t *testing.T) {
	const old, next = "the key that was in use", "the key that replaces it"
	database := pgtest.NewDatabase(t)
	with := func(keys string, use func(*testing.T, *site)) {
		t.Run(keys, func(t *testing.T) { // which waits for the gateway within
			t.Run("gateway", func(t *testing.T) {
				use(t, newSite(t, func(c *gateway.Config) {
					c.DatabaseURL = database
					c.SecretKey = keys
				}))
			})
		})
	}
	with(old, func(t *testing.T, s *site) {
		must(s.PutConnection(t.Context(), "db", "postgres://etl:secret@db.example.com"))
		must(s.PutVariable(t.Context(), "region", "Europe", ""))
	})
	with(next, func(t *testing.T, s *site) {
		if _, err := s.Reencrypt(t.Context()); !strings.Contains(fmt.Sprint(err), `nothing was changed, because of the connection "db"`) {
			t.Errorf("without the old key: %v", err)
		}
	})
	with(next+","+old, func(t *testing.T, s *site) {
		if done := must(s.Reencrypt(t.Context())); *done != (api.Reencryption{Connections: 1, Variables: 1}) {
			t.Errorf("did %+v", done)
		}
	})
	with(next, func(t *testing.T, s *site) {
		if v, c := must(s.Variable(t.Context(), "region")), must(s.Connections(t.Context())).Connections[0]; v.Error != "" || *v.Value != "Europe" || c.Error != "" {
			t.Errorf("with the new key alone: %+v, %+v", v, c)
		}
	})
}

func TestTheLimitOfAConnectionThatIsNoLongerDefinedIsForgotten(t *testing.T) {
	ctx := t.Context()
	database := pgtest.NewDatabase(t)
	db := must(store.Open(ctx, database))
	defer db.Close()
	must(0, db.Migrate(ctx))
	must(0, db.Secrets.SetConnectionLimits(ctx, map[string]int{"unset": 2}))
	must(0, db.Routing.SetConnectionQueues(ctx, map[string]string{"unset": "iris-executor"}))
	s := newSite(t, func(c *gateway.Config) { c.DatabaseURL = database })
	must(s.PutConnection(ctx, "db", "postgres://db.example.com?max_connections=3"))
	must(s.PutConnection(ctx, "cache", "iris://db.example.com"))
	limits := must(db.Secrets.ConnectionLimits(ctx))
	queues := must(db.Routing.ConnectionQueues(ctx))
	if !maps.Equal(limits, map[string]int{"db": 3}) || !maps.Equal(queues, map[string]string{"cache": "iris-executor"}) {
		t.Errorf("the limits are %v, and the queues %v", limits, queues)
	}
}

func TestATriggerOverNATSIsInTheAuditLog(t *testing.T) {
	var broker string
	s := newSite(t, func(c *gateway.Config) { broker = c.NATSURL })
	conn := must(nats.Connect(broker))
	defer conn.Close()
	must(conn.Request("sluice.trigger.shop", []byte(`{"specversion": "1.0", "id": "43", "source": "/shop", "type": "sold"}`), time.Minute))
	for deadline := time.Now().Add(time.Minute); s.sql("SELECT count(*)::text FROM sluice.events") == "0" && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	entries := must(s.Audit(t.Context(), url.Values{"target": {"43"}})).Entries
	if len(entries) != 1 || entries[0].Actor != "NATS" || entries[0].Address != "sluice.trigger.shop" {
		t.Errorf("the audit log has %+v", entries)
	}
}
