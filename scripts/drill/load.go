package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// Each run has a number, and each of its writes leaves a row or a line with that number.
// Those with retries must happen exactly once. The others may fail, and must happen at most once.
const (
	usual = `
params: {n: {type: integer}}
max_active_runs: 32
pools: {drill: 8}
defaults: {retries: 50, retry_delay: 0.5s}
tasks:
  first: {type: echo}
  plain: {type: sql, connection: data, needs: first, retries: 0, allow_failure: true, sql: "INSERT INTO writes SELECT {{ params.n }}::int, 'plain' FROM pg_sleep(0.05)"}
  once: {type: sql, connection: data, needs: first, exactly_once: true, sql: "INSERT INTO writes SELECT {{ params.n }}::int, 'once' FROM pg_sleep(0.05)"}
`
	// broad adds work for every other executor.
	broad = usual + `  items: {type: sql, connection: data, for_each: [a, b], pool: drill, exactly_once: true, sql: "INSERT INTO writes VALUES ({{ params.n }}, {{ item }})"}
  shell: {type: shell, retries: 0, allow_failure: true, command: "echo {{ params.n }} | tee -a DIR/shell.txt; sleep 0.3"}
  http: {type: http, retries: 0, allow_failure: true, method: POST, url: "HOOK/{{ params.n }}"}
  landed: {type: sql.sensor, connection: data, poke_interval: 1s, sql: "SELECT count(*) FROM writes WHERE n = {{ params.n }} AND task = 'once'"}
  load: {type: csv.load, connection: data, source: DIR/row.csv, table: loaded, if_exists: append}
  iris: {type: sql, connection: iris, sql: SELECT 1}
  tm1:
    type: tm1.copy
    tm1_connection: tm1
    data_mdx: "SELECT {[Measure].[Amount]} ON 0, {[Period].[Jan]} ON 1 FROM [From]"
    target_cube_name: To
    clear_target: false
`
	usualFlows = 16
)

func isBroad(n int) bool { return n%20 == 0 }

// A load is the runs that the drill asks for: one in seven as an event on NATS, and the rest over HTTP.
type load struct {
	*site
	runs    int
	clients []*api.Client
	hook    *httptest.Server
	calls   sync.Map // number → *atomic.Int32
	// publishing is locked for writing while the trigger stream is to be kept empty.
	publishing sync.RWMutex
	poisons    atomic.Int64
}

func newLoad(s *site, runs int) *load {
	l := &load{site: s, runs: runs}
	for _, gateway := range s.services["gateway"] {
		l.clients = append(l.clients, &api.Client{URL: "http://" + gateway.addr, Token: s.token})
	}
	l.hook = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		count, _ := l.calls.LoadOrStore(strings.TrimPrefix(r.URL.Path, "/"), new(atomic.Int32))
		count.(*atomic.Int32).Add(1)
		time.Sleep(200 * time.Millisecond)
	}))
	return l
}

func (l *load) close() { l.hook.Close() }

func (l *load) prepare(ctx context.Context) error {
	_, err := l.data.Exec(ctx, "CREATE TABLE writes (n int, task text); CREATE INDEX ON writes (n); CREATE TABLE loaded (one bigint);"+createOrders)
	flows := map[string]string{
		"broad":     strings.NewReplacer("DIR", l.dir, "HOOK", l.hook.URL).Replace(broad),
		"syncing":   syncing,
		"silent":    silent,
		"bystander": bystander,
		"lengthy":   strings.ReplaceAll(lengthy, "DIR", l.dir),
		"ticking":   "schedule: every 1s\ncatchup: all\nstart_date: " + time.Now().Format(time.RFC3339) + "\ntasks: {only: {type: noop}}",
	}
	for i := range usualFlows {
		flows["usual"+strconv.Itoa(i)] = usual
	}
	for id, text := range flows {
		if err == nil {
			_, err = l.clients[0].PutWorkflow(ctx, id, []byte(text))
		}
	}
	return errors.Join(err, os.WriteFile(filepath.Join(l.dir, "row.csv"), []byte("one\n1\n"), 0o600))
}

// send keeps pace with progress, which goes from 0 to 1, so that the load lasts as long as the faults do.
func (l *load) send(ctx context.Context, progress func() float64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(200)
	for n := 0; n < l.runs && ctx.Err() == nil; n++ {
		// It runs a little ahead, and slows down the further ahead it is.
		ahead := float64(n)/float64(l.runs) - progress()
		time.Sleep(time.Duration(min(max(ahead*float64(l.runs)*float64(time.Millisecond), float64(5*time.Millisecond)), float64(time.Second))))
		group.Go(func() error { return l.trigger(ctx, n) })
	}
	return group.Wait()
}

// trigger asks until it is told that the run is accepted, as a careful client does.
func (l *load) trigger(ctx context.Context, n int) error {
	workflow := "usual" + strconv.Itoa(n%usualFlows)
	params := fmt.Sprintf(`{"n":%d}`, n)
	if isBroad(n) {
		workflow = "broad"
	}
	return await(ctx, "run "+strconv.Itoa(n)+" is accepted", func(ctx context.Context) error {
		if n%7 != 0 {
			_, err := l.clients[rand.IntN(len(l.clients))].Trigger(ctx, workflow, api.Trigger{Params: []byte(params)}, strconv.Itoa(n), "")
			return err
		}
		if !l.publishing.TryRLock() {
			return errNotYet
		}
		defer l.publishing.RUnlock()
		_, err := l.streams.Publish(ctx, "sluice.trigger.drill", fmt.Appendf(nil,
			`{"specversion":"1.0","type":"sluice.run.requested.v1","source":"drill","id":"%d","data":{"workflow":%q,"params":%s}}`, n, workflow, params))
		return err
	})
}

// begin starts a run that is no part of the load, and returns its id.
func (l *load) begin(ctx context.Context, workflow string) (id string, err error) {
	key := strconv.FormatUint(rand.Uint64(), 16)
	err = await(ctx, "a run of "+workflow+" is accepted", func(ctx context.Context) error {
		run, err := l.clients[rand.IntN(len(l.clients))].Trigger(ctx, workflow, api.Trigger{}, key, "")
		if err == nil {
			id = run.ID.String()
		}
		return err
	})
	return id, err
}

// withTriggersStored calls do once gateways have stored all that was published. Until then the
// trigger stream has the only copy, and losing all its replicas is past the edge of the promise.
func (l *load) withTriggersStored(ctx context.Context, do func() error) error {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	if err := l.awaitEmpty(ctx, "SLUICE_TRIGGERS"); err != nil {
		return err
	}
	return do()
}

func (s *site) awaitEmpty(ctx context.Context, name string) error {
	return await(ctx, "gateways have emptied "+name, func(ctx context.Context) error {
		stream, err := s.streams.Stream(ctx, name)
		if err == nil && stream.CachedInfo().State.Msgs > 0 {
			err = fmt.Errorf("it has %d messages", stream.CachedInfo().State.Msgs)
		}
		return err
	})
}
