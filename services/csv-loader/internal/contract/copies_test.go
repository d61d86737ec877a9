package contract_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// TestValuesAreCopiedExactlyOrRefused copies the samples between each pair of databases, into a new table and back into
// one of the source's own types, and merges them too. SLUICE_TEST_SEED draws other random values.
// The script-runner's tests do the same for frames.
func TestValuesAreCopiedExactlyOrRefused(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("SLUICE_TEST_SEED"), 10, 64)
	samples := slices.Concat(edgeSamples, randomSamples(seed))
	names := slices.Sorted(maps.Keys(servers))
	targets := map[string]*witness{}
	for _, name := range names {
		targets[name] = newWitness(servers[name](t), name)
	}
	for _, from := range names {
		source := newWitness(servers[from](t), from)
		if from == pg { // a zone whose offset once had seconds
			source.sql("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET TimeZone = ''Asia/Kolkata''', current_database()); END $$")
		}
		for _, to := range names {
			t.Run(from+" to "+to, func(t *testing.T) {
				route{T: t, from: source, to: targets[to]}.check(samples)
			})
		}
	}
}

func TestThereIsASampleOfEveryType(t *testing.T) {
	for _, kind := range rows.Types() {
		if !slices.ContainsFunc(edgeSamples, func(s sample) bool { return s.kind == kind }) {
			t.Errorf("no sample is of type %s", kind)
		}
	}
}

// A route is a pair of databases.
type route struct {
	*testing.T
	from, to *witness
}

func (r route) check(samples []sample) {
	var kept []sample
	for _, s := range samples {
		switch {
		case s.natives[r.from.server] == "":
		case s.isRefused(r.from.server, r.to.server):
			r.checkRefusals(s)
		default:
			kept = append(kept, s)
		}
	}
	r.checkThereAndBack(kept)
}

// table returns a name that no other route uses.
func (r route) table(role string) string {
	return strings.ToLower(role + "_" + r.from.server + "_" + r.to.server)
}

func (r route) checkThereAndBack(samples []sample) {
	original := r.table("original")
	there := r.table("there")
	back := r.table("back")
	r.require(original, r.from.fill(original, samples))
	r.wantSamples(r.from, original, samples)

	r.require(there, copyTable(r.from, original, r.to, there))
	r.wantSamples(r.to, there, samples)

	r.require(back, r.from.create(back, samples))
	r.require(back, copyTable(r.to, there, r.from, back))
	r.wantSamples(r.from, back, samples)

	merged := r.table("merged")
	for range 2 { // the first adds the rows, and the second updates them
		r.require(merged, write(r.from, original, r.to, "sql.merge", fields{"table": merged, "keys": "id"}))
	}
	r.wantSamples(r.to, merged, samples)

	if r.from.server == r.to.server {
		made := r.table("made")
		_, err := r.from.task().attempt(r.Context(), "sql.transform", fields{"sql": "SELECT * FROM " + original, "table": made})
		r.require(made, err)
		r.wantSamples(r.from, made, samples)
	}
}

// remedy matches the advice that follows the cause in a refusal.
var remedy = regexp.MustCompile("; .*(`nulls`|`columns`|make the column|give the column| first)")

func (r route) checkRefusals(s sample) {
	for i, value := range s.values {
		one := s
		one.values = []string{value}
		table := r.table(fmt.Sprint(s.name, i))
		r.require(table, r.from.fill(table, []sample{one}))
		err := copyTable(r.from, table, r.to, table)
		place := fmt.Sprintf("row 2, column %q: ", s.name)
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), place) || !remedy.MatchString(err.Error()) {
			r.Errorf("%s: %.40q gives %v, and not a refusal with its place and a remedy", s.name, value, err)
		}
	}
}

func copyTable(from *witness, source string, to *witness, table string) error {
	return write(from, source, to, "sql.load", fields{"table": table, "if_exists": "append"})
}

// write runs a task on one database, with a table of another as its source.
func write(from *witness, source string, to *witness, typeName string, f fields) error {
	k := to.task()
	k.Connections["source"] = from.uri
	_, err := k.attempt(to.Context(), typeName, with(f, "source", fields{"connection": "source", "table": source}))
	return err
}

func (r route) require(table string, err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%s: %v", table, err)
	}
}

func (r route) wantSamples(w *witness, table string, samples []sample) {
	r.Helper()
	for _, difference := range w.differences(table, samples) {
		r.Errorf("%s: %s", table, difference)
	}
}
