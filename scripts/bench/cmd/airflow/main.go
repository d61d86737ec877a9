// Drives Airflow with LocalExecutor on Postgres: triggers over REST, reads results from its tables.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

//go:embed dags.py
var dags string

// Both variants: loopback only, no login, no examples.
const common = `
CORE__EXECUTOR=LocalExecutor
CORE__LOAD_EXAMPLES=False
CORE__DAGS_ARE_PAUSED_AT_CREATION=False
CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS=True
CORE__HOSTNAME_CALLABLE=socket.gethostname
API__HOST=127.0.0.1`

const tuned = `
CORE__MAX_ACTIVE_TASKS_PER_DAG=4096
CORE__MAX_ACTIVE_RUNS_PER_DAG=4096
CORE__DEFAULT_POOL_TASK_SLOT_COUNT=4096
CORE__MAX_MAP_LENGTH=100000
SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME=0.02
SCHEDULER__MAX_TIS_PER_QUERY=0
DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL=3600
DATABASE__SQL_ALCHEMY_POOL_SIZE=20
DATABASE__SQL_ALCHEMY_MAX_OVERFLOW=40
DATABASE__SQL_ALCHEMY_POOL_PRE_PING=False
WORKERS__EXECUTION_API_TIMEOUT=60
LOGGING__LOGGING_LEVEL=WARNING`

const chainLength = 40

var (
	ctx     = context.Background()
	airflow = bench.Cached("airflow/bin/airflow")
	base    = "http://127.0.0.1:" + bench.Port(1)
	env     []string
	db      *pgx.Conn
	token   string
	batch   int
)

func main() {
	one := func() { runs("chain1", 1, 1, "{}") }
	gap := 200 * time.Millisecond
	if bench.Peer() == "airflow-stock" {
		gap = time.Second // as long as its scheduler sleeps
	}
	bench.Main(setup,
		bench.ColdStart(bench.StopAll, func() {
			start()
			one()
		}),
		bench.Idle(one, bench.Children),
		bench.Latency("trigger", 20, gap, one),
		bench.Chain(chainLength, func(n int) { runs(fmt.Sprint("chain", n), 1, n, "{}") }),
		bench.Fanout(200, func(n int) { runs("fanout", 1, n+2, fmt.Sprintf(`{"n":%d}`, n)) }),
		bench.Many(100, func(n int) { runs("chain3", n, 3*n, "{}") }),
	)
}

func setup() string {
	settings := common
	if bench.Peer() == "airflow" {
		settings += tuned
	}
	env = []string{"AIRFLOW_HOME=" + bench.Must(os.Getwd()), "SCARF_ANALYTICS=false",
		"PATH=" + bench.Cached("airflow/bin") + ":" + os.Getenv("PATH")}
	for _, s := range append(strings.Fields(settings+" "+os.Getenv("PEERS_AIRFLOW")),
		"DATABASE__SQL_ALCHEMY_CONN="+strings.Replace(bench.DSN(), "://", "+psycopg2://", 1),
		"API__PORT="+bench.Port(1), "API__BASE_URL="+base, "CORE__EXECUTION_API_SERVER_URL="+base+"/execution/") {
		env = append(env, "AIRFLOW__"+s)
	}

	files := map[string]string{"fanout": "fanout()"}
	for _, n := range []int{1, 3, bench.Size("chain", chainLength)} {
		files[fmt.Sprint("chain", n)] = fmt.Sprintf("chain(%d)", n)
	}
	bench.Check(os.Mkdir("dags", 0o755))
	for name, call := range files {
		bench.Check(os.WriteFile("dags/"+name+".py", []byte(dags+"dag = "+call+"\n"), 0o644))
	}

	bench.Run("migrate", env, airflow, "db", "migrate")
	db = bench.Must(pgx.Connect(ctx, bench.DSN()))
	start()
	bench.Await("the DAGs", 100*time.Millisecond, 2*time.Minute, func() bool {
		return count("SELECT count(DISTINCT dag_id) FROM serialized_dag") == len(files)
	})
	return bench.Run("version", env, bench.Cached("airflow/bin/python"), "-c",
		"import importlib.metadata as m; print(m.version('apache-airflow-core'))")
}

func start() {
	bench.Start("api-server", env, airflow, "api-server")
	bench.Start("scheduler", env, airflow, "scheduler", "--skip-serve-logs")
	bench.Start("dag-processor", env, airflow, "dag-processor")
	bench.Await("the API server", 50*time.Millisecond, 2*time.Minute, func() bool {
		resp, err := http.Get(base + "/auth/token")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		var body struct {
			Token string `json:"access_token"`
		}
		err = json.NewDecoder(resp.Body).Decode(&body)
		token = body.Token
		return err == nil && token != ""
	})
}

// runs triggers n runs of a DAG and waits until they, and exactly that many tasks, have succeeded.
func runs(dag string, n, tasks int, conf string) {
	batch++
	bench.Parallel(n, 8, func(i int) {
		body := fmt.Sprintf(`{"dag_run_id":"b%d-%d","logical_date":null,"conf":%s}`, batch, i, conf)
		req := bench.Must(http.NewRequest(http.MethodPost, base+"/api/v2/dags/"+dag+"/dagRuns", strings.NewReader(body)))
		req.Header.Set("Authorization", "Bearer "+token)
		req.Header.Set("Content-Type", "application/json")
		resp, err := http.DefaultClient.Do(req)
		bench.Check(err)
		defer resp.Body.Close()
		if text := bench.Must(io.ReadAll(resp.Body)); resp.StatusCode != http.StatusOK {
			bench.Fatal("trigger: %s: %s", resp.Status, text)
		}
	})
	ids, every := fmt.Sprintf("b%d-%%", batch), 25*time.Millisecond
	if tasks == 1 {
		every = 5 * time.Millisecond
	}
	bench.Await("the runs", every, 15*time.Minute, func() bool {
		return count("SELECT count(*) FROM dag_run WHERE run_id LIKE $1 AND state IN ('success', 'failed')", ids) == n
	})
	if ok := count("SELECT count(*) FROM task_instance WHERE run_id LIKE $1 AND state = 'success' AND pid IS NOT NULL", ids); ok != tasks {
		bench.Fatal("%d of %d tasks succeeded on a worker", ok, tasks)
	}
}

func count(query string, args ...any) (n int) {
	bench.Check(db.QueryRow(ctx, query, args...).Scan(&n))
	return n
}
