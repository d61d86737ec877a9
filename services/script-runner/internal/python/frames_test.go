package python_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/sluice-workflows/sluice/libs/handlers/sqltask"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
	"github.com/sluice-workflows/sluice/libs/testing/iristest"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

const frames = `import datetime as dt, numpy as np, pandas as pd, sluice
from decimal import Decimal

def typed():
    return pd.DataFrame({
        "id": pd.array([2**62 + 1, None], "Int64"), "ratio": [0.1 + 0.2, None], "ok": pd.array([True, None], "boolean"),
        "note": ['a "b",\nc', None], "blank": ["", None], "price": [Decimal("-12345678901234567.50"), None],
        "day": [dt.date(1969, 12, 31), None],
        "at": pd.to_datetime(["1969-03-04 10:20:30.000005", None]).as_unit("us"),
        "zoned": pd.to_datetime(["2026-03-04 10:20:30+01:00", None], utc=True).as_unit("us"),
    })

def odd():
    data = pd.DataFrame({"mixed": [1, "a", None], "nested": [{"a": [1]}, {"b": 2}, None], "kind": pd.Categorical(["x", "y", "x"])})
    return data.set_axis(pd.Index([5, 6, 7], name="key"))

def filtered():
    data = pd.DataFrame({"n": np.arange(70_000), "text": [f"row {n}" for n in range(70_000)], "nothing": None})
    return data[data.n % 7 > 0]

def drawn():
    chance, n = np.random.default_rng(7), 5000
    floats = chance.integers(0, 2**64, n, "uint64").view("float64")
    return pd.DataFrame({
        "whole": chance.integers(-2**63, 2**63, n), "real": np.where(np.isfinite(floats), floats, np.nan),
        "exact": [Decimal(int(x) * 10**10 + 1).scaleb(-6) for x in chance.integers(-10**17, 10**17, n)],
        "at": chance.integers(-6 * 10**16, 2 * 10**17, n).astype("datetime64[us]"),
        "text": ["".join(chance.choice(list('a ,"\\N\t\r\né😀'), k)) for k in chance.integers(0, 6, n)],
    })

def built(code):
    return eval(code)

def same(frame: pd.DataFrame, maker):
    pd.testing.assert_frame_equal(frame, globals()[maker](), check_exact=True)

def unread(table: sluice.Table, frame: sluice.Frame):
    return [table.table, len(table.read()), frame.row_count]

def types(frame: pd.DataFrame):
    return [frame.dtypes.astype(str).tolist(), frame.values.tolist()]
`

// sql runs a SQL task beside k, on the same connections.
func (k *task) sql(kind string, given fields) (string, error) {
	given["connection"] = "db"
	return attempt(k.t.Context(), k.Task, sqltask.Handlers(runner.Dialects), kind, given)
}

func (k *task) mustSQL(kind string, given fields) string {
	k.t.Helper()
	output, err := k.sql(kind, given)
	if err != nil {
		k.t.Fatal(err)
	}
	return output
}

func (k *task) make(maker string) json.RawMessage {
	return json.RawMessage(k.run(fields{"callable": maker}))
}

func onPostgres(t *testing.T) *task {
	k := newTask(t, frames)
	k.Connections = map[string]string{"db": pgtest.NewDatabase(t)}
	return k
}

func TestAFrameArrivesAsItWasReturned(t *testing.T) {
	t.Parallel()
	k := newTask(t, frames)
	for _, maker := range []string{"typed", "odd", "filtered"} {
		k.run(fields{"callable": "same", "kwargs": fields{"frame": k.make(maker), "maker": maker}})
	}
	_ = k.fails(fields{"callable": "built", "kwargs": fields{"code": "pd.DataFrame([[1, 2]], columns=['a', 'a'])"}}, "two columns called 'a'")
	_ = k.fails(fields{"callable": "built", "kwargs": fields{"code": "pd.DataFrame({'a': [object()]})"}}, "column 'a' has a value of type object")
	posing := fields{"frame": "runs/../../secret.parquet"}
	want(t, newTask(t, "def main(x): return x").run(fields{"kwargs": fields{"x": posing}}), `{"frame":"runs/../../secret.parquet"}`)
}

func TestAFrameGoesThroughSQLWithItsTypes(t *testing.T) {
	t.Parallel()
	k := onPostgres(t)
	k.mustSQL("sql.load", fields{"source": k.make("typed"), "table": "typed"})
	want(t, k.mustSQL("sql", fields{"sql": "SELECT string_agg(data_type, ', ' ORDER BY ordinal_position) AS t FROM information_schema.columns WHERE table_name = 'typed'"}),
		`{"columns":["t"],"rows":[{"t":"bigint, double precision, boolean, text, text, numeric, date, timestamp without time zone, timestamp with time zone"}],"row_count":1}`)
	table := fields{"connection": "db", "table": "typed"}
	k.run(fields{"callable": "same", "kwargs": fields{"frame": table, "maker": "typed"}})
	want(t, k.run(fields{"callable": "unread", "kwargs": fields{"table": table, "frame": k.make("odd")}}), `["typed",2,3]`)
}

func TestAnyValuesComeBackFromSQL(t *testing.T) {
	t.Parallel()
	k := onPostgres(t)
	k.mustSQL("sql.load", fields{"source": k.make("drawn"), "table": "drawn"})
	k.run(fields{"callable": "same", "kwargs": fields{"frame": fields{"connection": "db", "table": "drawn"}, "maker": "drawn"}})
}

func TestAFrameGoesThroughOtherDatabases(t *testing.T) {
	t.Parallel()
	for name, uri := range map[string]string{
		"SQLite": "sqlite:///" + filepath.Join(t.TempDir(), "a.db"),
		"IRIS":   iristest.Start(t, irissim.Options{}).URI,
	} {
		t.Run(name, func(t *testing.T) {
			k := newTask(t, frames)
			k.Connections = map[string]string{"db": uri}
			k.mustSQL("sql.load", fields{"source": k.make("typed"), "table": "typed"})
			k.run(fields{"callable": "same", "kwargs": fields{"frame": fields{"connection": "db", "table": "typed"}, "maker": "typed"}})
		})
	}
}

func TestFramesAsInputsOfSQL(t *testing.T) {
	t.Parallel()
	k := onPostgres(t)
	rows := func(given fields) string {
		var output struct{ Rows json.RawMessage }
		if err := json.Unmarshal([]byte(k.mustSQL("sql", given)), &output); err != nil {
			t.Fatal(err)
		}
		return string(output.Rows)
	}
	want(t, rows(fields{"inputs": fields{"f": k.make("odd")}, "sql": "SELECT * FROM {{ f }} WHERE key < 7"}),
		`[{"key":5,"mixed":"1","nested":"{\"a\":[1]}","kind":"x"},{"key":6,"mixed":"a","nested":"{\"b\":2}","kind":"y"}]`)
	k.Params = `{"frame":` + string(k.make("filtered")) + `}`
	want(t, rows(fields{"sql": "SELECT count(*), count(nothing) AS gaps FROM {{ params.frame }} WHERE text = 'row ' || n"}), `[{"count":60000,"gaps":0}]`)
	want(t, rows(fields{"sql": "SELECT * FROM {{ params.frame }} LIMIT 1"}), `[{"n":1,"text":"row 1","nothing":null}]`)

	for code, message := range map[string]string{
		"pd.DataFrame({'x': pd.to_timedelta([1], 's')})":                       `column "x" is of a type that SQL has none for`,
		"pd.DataFrame({'x': [pd.Timestamp('2026-01-01 00:00:00.000000001')]})": "nanoseconds",
		"pd.DataFrame()": "the frame has no columns",
	} {
		_, err := k.sql("sql.load", fields{"source": json.RawMessage(k.run(fields{"callable": "built", "kwargs": fields{"code": code}}))})
		sqltest.WantError(t, err, message)
	}
}

func TestBandsGoAsTextAndOtherOddColumnsAreNamed(t *testing.T) {
	t.Parallel()
	k := onPostgres(t)
	const bands = "pd.DataFrame({'band': pd.cut([1, 5], [0, 2, 9]), 'k': ['a', 'b'], 'n': [1, 2]})"
	for _, code := range []string{bands, bands + ".set_index('band')", bands + ".groupby(['band', 'k'], observed=True).sum()"} {
		frame := json.RawMessage(k.run(fields{"callable": "built", "kwargs": fields{"code": code}}))
		want(t, k.mustSQL("sql", fields{"inputs": fields{"f": frame}, "sql": "SELECT band FROM {{ f }} ORDER BY n"}),
			`{"columns":["band"],"rows":[{"band":"(0, 2]"},{"band":"(2, 9]"}],"row_count":2}`)
	}
	const months = "(pa := __import__('pyarrow')).table({'n': [1], 'span': pa.array([(1, 2, 3)], pa.month_day_nano_interval())})"
	_ = k.fails(fields{"callable": "built", "kwargs": fields{"code": months}}, "column 'span'")
}

func TestNumbersOfNoScaleAreFloatsUnlessThatWouldChangeThem(t *testing.T) {
	t.Parallel()
	k := onPostgres(t)
	k.mustSQL("sql", fields{"sql": `CREATE TABLE a AS SELECT 1.5::numeric AS plain, 0.12345678901234567890123 AS long, 1.5::numeric(4,2) AS scaled;
		CREATE TABLE empty (n int, day date); CREATE TABLE gaps AS SELECT unnest(ARRAY[NULL, '', NULL]) AS text`})
	for table, output := range map[string]string{
		"a":     `[["float64","object","object"],[[1.5,0.12345678901234567890123,1.50]]]`,
		"empty": `[["int64","object"],[]]`,
		"gaps":  `[["str"],[[null],[""],[null]]]`,
	} {
		want(t, k.run(fields{"callable": "types", "kwargs": fields{"frame": fields{"connection": "db", "table": table}}}), output)
	}
}
