package store

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A WorkflowFilter chooses deployed workflows. Fields that are zero choose all.
type WorkflowFilter struct {
	// Search is a part of the id, the doc or a tag, in any letter case.
	Search, Tag string
	// Only is paused, running or failing, which is that the newest run to have ended failed.
	Only string
	// After is the last id of the page before.
	After string
	Limit int
}

var onlyWorkflows = map[string]string{
	"paused":  " AND paused",
	"running": ` AND id COLLATE "C" IN (SELECT r.workflow FROM sluice.runs r WHERE state IN ('queued', 'running') AND state <> 'success' AND kind <> 'alert')`,
	"failing": ` AND 'failed' = (SELECT state FROM sluice.runs r WHERE r.workflow = workflows.id COLLATE "C" AND kind <> 'alert' AND ended_at IS NOT NULL
		ORDER BY r.id DESC LIMIT 1)`,
}

// FindWorkflows lists workflows by id.
func (s *Store) FindWorkflows(ctx context.Context, f WorkflowFilter) ([]Deployed, error) {
	return collect(ctx, s, scanDeployed, selectDeployed+`AND id > $1 AND ($2 = '' OR $2 = ANY (tags))
		AND ($3 = '' OR strpos(lower(concat_ws(E'\n', id, doc, array_to_string(tags, E'\n'))), lower($3)) > 0)`+onlyWorkflows[f.Only]+`
		ORDER BY id LIMIT nullif($4, 0)`, storable(f.After), storable(f.Tag), storable(f.Search), f.Limit)
}

// Tags counts the deployed workflows, and lists the tags that they have.
func (s *Store) Tags(ctx context.Context) (workflows int, tags []string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM sluice.workflows WHERE NOT removed AND id > ''),
			ARRAY(SELECT DISTINCT unnest(tags) FROM sluice.workflows WHERE NOT removed AND id > '' ORDER BY 1)`).Scan(&workflows, &tags)
	return workflows, tags, err
}

// RecentRuns returns up to limit runs of each of the workflows, newest first.
func (s *Store) RecentRuns(ctx context.Context, workflows []string, limit int) ([]record.Run, error) {
	return collect(ctx, s, scanRun, `
		SELECT r.* FROM unnest($1::text[]) AS wanted (name), LATERAL (
			SELECT `+runColumns+` FROM sluice.runs WHERE workflow = wanted.name COLLATE "C" AND kind <> 'alert' ORDER BY id DESC LIMIT $2
		) AS r`, workflows, limit)
}

// A Cell is the state of one task in one run.
type Cell struct {
	Run   uuid.UUID
	Task  string
	State record.State
}

// Cells returns the states of those tasks in those runs, where they have left pending.
func (s *Store) Cells(ctx context.Context, runs []uuid.UUID, tasks []string) ([]Cell, error) {
	return collect(ctx, s, func(row pgx.CollectableRow) (c Cell, err error) {
		err = row.Scan(uuidColumn(&c.Run), &c.Task, (*string)(&c.State))
		return c, err
	}, `
		SELECT r.id, n.name, t.state FROM unnest($1::uuid[]) AS r (id), unnest($2::text[]) AS n (name),
			LATERAL (SELECT state FROM sluice.tasks WHERE (run, item, task) = (r.id, -1, n.name COLLATE "C") LIMIT 1) AS t`, uuidValues(runs), tasks)
}

// Items returns the rows of up to limit of a task's items from an index on, without long outputs.
// A state, if one is given, keeps those that are in it.
func (s *Store) Items(ctx context.Context, from record.TaskID, state record.State, limit int) (items []record.Task, err error) {
	rows, _ := s.pool.Query(ctx, "SELECT "+taskColumns(shortOutput, "''")+`
		FROM sluice.tasks WHERE run = $1 AND item >= $2 AND task = $3 AND $4::text IN ('', state) ORDER BY item LIMIT $5`,
		uuidValue(from.Run), max(from.Item, 0), storable(from.Task), state, limit)
	err = scanTasks(rows, func(t *record.Task) { items = append(items, *t) })
	return items, err
}

// Task returns the whole row of a task or an item.
func (s *Store) Task(ctx context.Context, id record.TaskID) (task *record.Task, err error) {
	rows, _ := s.pool.Query(ctx, "SELECT "+taskColumns("output", "items")+" FROM sluice.tasks WHERE (run, item, task) = ($1, $2, $3)",
		uuidValue(id.Run), id.Item, storable(id.Task))
	err = scanTasks(rows, func(t *record.Task) { task = new(*t) })
	if task == nil && err == nil {
		err = ErrNotFound
	}
	return task, err
}

// A Release is one version in a workflow's history.
type Release struct {
	Version, Revision string
	DeployedAt        time.Time
}

// Releases lists up to limit of the times that a workflow was changed, newest first.
func (s *Store) Releases(ctx context.Context, id string, limit int) ([]Release, error) {
	return collect(ctx, s, pgx.RowToStructByPos[Release],
		"SELECT version, revision, deployed_at FROM sluice.deployments WHERE workflow = $1 ORDER BY edition DESC LIMIT $2", storable(id), limit)
}

// LoadProblems lists what was wrong with the served folder when it was last read.
func (s *Store) LoadProblems(ctx context.Context) (workflow.Problems, error) {
	return collect(ctx, s, pgx.RowToStructByPos[workflow.Problem], `SELECT file, line, "column", message FROM sluice.load_problems ORDER BY place`)
}

// SetLoadProblems replaces them.
func (s *Store) SetLoadProblems(ctx context.Context, problems workflow.Problems) error {
	var batch pgx.Batch
	batch.Queue("DELETE FROM sluice.load_problems WHERE place >= 0")
	for i, p := range problems {
		batch.Queue("INSERT INTO sluice.load_problems VALUES ($1, $2, $3, $4, $5)", i, storable(p.File), p.Line, p.Column, storable(p.Message))
	}
	return s.pool.SendBatch(ctx, &batch).Close()
}

// UnfinishedByWorkflow counts the queued and running runs, but for those that send alerts.
func (s *Store) UnfinishedByWorkflow(ctx context.Context) (map[string]int, error) {
	return countsBy[string](ctx, s, `
		SELECT workflow, count(*) FROM (
			SELECT workflow COLLATE "default" FROM sluice.runs WHERE state IN ('queued', 'running') AND state <> 'success' AND kind <> 'alert'
			UNION ALL SELECT workflow FROM sluice.inbox WHERE kind = 'start'
		) AS unfinished GROUP BY 1`)
}

// ItemStates counts those of a task's items that have a row.
func (s *Store) ItemStates(ctx context.Context, whole record.TaskID) (map[record.State]int, error) {
	return countsBy[record.State](ctx, s, "SELECT state, count(*) FROM sluice.tasks WHERE run = $1 AND item >= 0 AND task = $2 GROUP BY 1",
		uuidValue(whole.Run), storable(whole.Task))
}

// countsBy reads a query that gives a name and a number in each row.
func countsBy[K ~string](ctx context.Context, s *Store, query string, args ...any) (map[K]int, error) {
	var name string
	var n int
	all := map[K]int{}
	rows, _ := s.pool.Query(ctx, query, args...)
	_, err := pgx.ForEachRow(rows, []any{&name, &n}, func() error {
		all[K(name)] = n
		return nil
	})
	return all, err
}
