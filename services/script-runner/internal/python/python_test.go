package python_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/testing/pythontest"
)

func TestAFunctionGetsWhatItsSignatureAsksFor(t *testing.T) {
	t.Parallel()
	for code, output := range map[string]string{
		"def main(n): return n": `3`,
		"def main(n, ds, params, other=7): return [n, ds, params, other]":                       `[3,"2026-01-02",{"region":"Asia"},7]`,
		"def main(**kw): return [kw['n'], kw['ti'].task_id, kw['dag'].dag_id, kw['ds_nodash']]": `[3,"task","test","20260102"]`,
		"def main(n, logical_date): return logical_date.strftime('%d %B %z')":                   `"02 January +0000"`,
		"def main(n, macros, ds): return macros.ds_add(ds, days=n)":                             `"2026-01-05"`,
		"import sluice\ndef main(n): return sluice.render('{{ [x + 1, yesterday_ds] }}', x=n)":  `[4,"2026-01-01"]`,
		"async def main(n): return n":                                                           `3`,
		"def main(n): return 1\nif __name__ == '__main__': raise SystemExit(3)":                 `1`,
		"import sys\ndef main(n): sys.exit(0)":                                                  `null`,
	} {
		k := newTask(t, code)
		k.Params = `{"region":"Asia"}`
		want(t, k.run(fields{"kwargs": fields{"n": "{{ 1 + 2 }}"}}), output)
	}
	want(t, newTask(t, "def main(**kw): return kw['ds']").run(fields{"kwargs": fields{"ds": "mine"}}), `"mine"`)
}

func TestValuesBecomeJSON(t *testing.T) {
	t.Parallel()
	const imports = "import dataclasses, datetime as dt, decimal, enum, pathlib\nimport numpy as np, pandas as pd\n"
	for value, output := range map[string]string{
		`(1, 2.5, True, None, "é\n", 10**20)`:                                                    `[1,2.5,true,null,"é\n",100000000000000000000]`,
		`{1: decimal.Decimal("12.50"), dt.date(2026, 1, 2): float("nan")}`:                       `{"1":12.50,"2026-01-02":null}`,
		`[np.int64(3), np.float64(0.5), np.bool_(1), np.arange(2), np.str_("a")]`:                `[3,0.5,true,[0,1],"a"]`,
		`[pd.Timestamp("2026-01-02 03:04"), pd.NaT, pd.NA, pd.Series({"a": 1})]`:                 `["2026-01-02T03:04:00",null,null,{"a":1}]`,
		`[dataclasses.make_dataclass("P", ["x"])(pathlib.Path("/a")), enum.IntEnum("E", "a").a]`: `[{"x":"/a"},1]`,
	} {
		want(t, newTask(t, imports+"def main(): return "+value).run(nil), output)
	}
}

func TestFailuresNameTheirCauseAndPlace(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code, message string
		permanent     bool
	}{
		{"def main():\n    x = {}\n    return x['a']", "KeyError: 'a' (task.py:3)", false},
		{"import json\ndef main(): json.loads('{')", "(task.py:2)", false},
		{"def main(:", "SyntaxError: invalid syntax (task.py:1)", true},
		{"import not_a_package\ndef main(): pass", "No module named 'not_a_package'; install it for", false},
		{"from dave_sdk.mlflow_sdk import *\ndef main(): load_model_mlflow('m')", "load_model_mlflow needs the Python package mlflow", false},
		{"from dave_sdk.spark_sdk import *\ndef main(): drop_null_columns(None)", "needs the Python package pyspark", false},
		{"def mian(): pass", "task.py has no function 'main'; set `callable` to mian", true},
		{"def main(region): pass", "main needs the argument 'region'", true},
		{"import sluice\ndef main(): raise sluice.Fail('no rows')", "no rows (task.py:2)", true},
		{"import sys\ndef main(): sys.exit(3)", "sys.exit(3)", false},
		{"def main(): return {'a': [1, object()]}", "main returned a value of type object at ['a'][1], which cannot be serialised", true},
		{"def main():\n    x = []\n    x.append(x)\n    return x", "a value that contains itself", true},
		{"def main(): return 'x' * 17_000_000", "over the limit of 16 MB", true},
		{"import ctypes\ndef main(): ctypes.string_at(0)", "crashed with SIGSEGV", false},
		{"import os\ndef main(): os._exit(7)", "exited with status 7 before the function returned", false},
		{"import os\ndef main(): os.kill(os.getpid(), 9)", "killed by SIGKILL", false},
		{"import sluice\ndef main(): sluice.connection('other')", "add it to the task's `connections`", false},
	} {
		if err := newTask(t, c.code).fails(nil, c.message); fault.IsPermanent(err) != c.permanent {
			t.Errorf("%v: permanent is not %t", err, c.permanent)
		}
	}
	_ = newTask(t, "def main(a): pass").fails(fields{"kwargs": fields{"b": 1}}, "main has no argument 'b'; it takes a")
	_ = newTask(t, "").fails(fields{"python": "no-such-python"}, `python: "no-such-python" is neither`)
	_ = newTask(t, "").fails(fields{"python": "false"}, "did not start as Python does")
}

func TestTheLogHasPrintsAndTheUsersTraceback(t *testing.T) {
	t.Parallel()
	k := newTask(t, `import logging, os, sys, sluice
def main():
    print("one"); print("two", file=sys.stderr); os.system("echo three")
    logging.getLogger("mine").info("four")
    print(sluice.connection("db").password, sluice.connection("db").uri)
    1 / 0`)
	k.Connections = map[string]string{"db": "postgres://ada:hunter22@db.example.test:5432/sales?sslmode=require"}
	_ = k.fails(fields{"connections": "db"}, "ZeroDivisionError")
	start := "one\ntwo\nthree\nINFO:mine:four\n*** postgresql://ada:***@db.example.test:5432/sales?sslmode=require\n" +
		"Traceback (most recent call last):\n  File \"" + k.Dir + "/task.py\", line 6, in main\n    1 / 0\n"
	if !strings.HasPrefix(k.Log(), start) {
		t.Errorf("the log is\n%s", k.Log())
	}
}

func TestSkipping(t *testing.T) {
	t.Parallel()
	for _, code := range []string{
		"import sluice\ndef main(): raise sluice.Skip('nothing new')",
		"import sys\ndef main(): sys.exit(99)",
		"class AirflowSkipException(Exception): pass\ndef main(): raise AirflowSkipException",
	} {
		if _, err := newTask(t, code).try(t.Context(), nil); !errors.Is(err, fault.ErrSkip) {
			t.Errorf("%s gives %v", code, err)
		}
	}
}

func TestASensorWaitsForATrueValue(t *testing.T) {
	t.Parallel()
	k := newTask(t, "import glob\ndef main(): return glob.glob('*.csv')")
	k.kind = "python.sensor"
	if err := k.fails(nil, "main returned []"); !errors.As(err, new(*fault.NotYetError)) {
		t.Errorf("got %v", err)
	}
	want(t, k.with("a.csv", "").run(nil), `["a.csv"]`)
}

func TestWhatASensorsCheckPushesIsKeptForTheAttempt(t *testing.T) {
	t.Parallel()
	k := newTask(t, `def main(ti):
    n = (ti.xcom_pull(task_ids="task", key="n") or 0) + 1
    ti.xcom_push("n", n)
    if n == 1:
        ti.xcom_push("first", {"at": 1.10})
    return n >= 3 and [n, ti.xcom_pull(task_ids="task", key="first")]`)
	k.kind = "python.sensor"
	for range 2 { // the second attempt counts from the start
		_ = k.fails(nil, "main returned False")
		_ = k.fails(nil, "main returned False")
		want(t, k.run(nil), `[3,{"at":1.1}]`)
	}
}

func TestTasksShareNoState(t *testing.T) {
	t.Parallel()
	k := newTask(t, `import os, random, numpy, pandas, helper
def main():
    assert not hasattr(pandas, "seen") and "SEEN" not in os.environ and helper.calls == []
    pandas.seen = os.environ["SEEN"] = "yes"
    helper.calls.append(1)
    return [os.getpid(), random.random(), numpy.random.rand()]`).with("helper.py", "calls = []")
	first := strings.Split(k.run(nil), ",")
	second := strings.Split(k.run(nil), ",")
	for i := range first {
		if first[i] == second[i] {
			t.Errorf("both tasks have %s", first[i])
		}
	}
}

func TestSlowPackagesAreImportedBeforeTheTask(t *testing.T) {
	t.Parallel()
	const code = "import sys\nwarm = 'pandas' in sys.modules\nimport %s\ndef main(): return warm"
	want(t, newTask(t, strings.Replace(code, "%s", "os, pandas as pd", 1)).run(nil), "true")
	k := newTask(t, strings.Replace(code, "%s", "helper", 1)).with("helper.py", "import pandas")
	want(t, k.run(nil)+k.run(nil), "falsetrue")
}

func TestAProjectsModules(t *testing.T) {
	t.Parallel()
	k := newTask(t, "import helper\nlog = open('out.txt', 'w')\ndef main(): log.write('kept'); return helper.n").with("helper.py", "n = 1")
	want(t, k.run(nil)+k.with("helper.py", "n = 2").run(nil), "12")
	text, _ := os.ReadFile(filepath.Join(k.Dir, "out.txt"))
	want(t, string(text), "kept")
	if _, err := os.Stat(filepath.Join(k.Dir, "__pycache__")); err == nil {
		t.Error("the project has bytecode in it")
	}
	want(t, k.with("email.py", "import email.utils\ndef main(): return email.utils.quote('a')").run(fields{"file": "email.py"}), `"a"`)
	k.with("etl/steps/a.py", "from ..shared import n\ndef main(): return n").with("etl/shared.py", "n = 3")
	want(t, k.run(fields{"file": "etl/steps/a.py"}), "3")
	k.with("pool.py", "import multiprocessing\ndef twice(n): return 2 * n\ndef main():\n    with multiprocessing.Pool(2) as p: return p.map(twice, [1, 2])")
	want(t, k.run(fields{"file": "pool.py", "python": filepath.Join(pythontest.Interpreter(t), "../..")}), "[2,4]")
}

func TestTheEnvironmentHasNoSecrets(t *testing.T) {
	for _, name := range []string{"SLUICE_SECRET_KEY", "SLUICE_TOKEN", "SLUICE_DATABASE_URL", "SLUICE_CONN_DB", "AIRFLOW_CONN_DB", "PGPASSWORD"} {
		t.Setenv(name, "not-for-tasks")
	}
	t.Setenv("MLFLOW_TRACKING_URI", "http://mlflow.example.test")
	k := newTask(t, `import os
def main():
    started = open("/proc/self/environ").read()
    assert "PYTHONHASHSEED=1" in started and "not-for-tasks" not in started + str(os.environ)
    return [os.environ[name] for name in ("ADDED", "MLFLOW_TRACKING_URI", "SLUICE_TASK")]`)
	want(t, k.run(fields{"env": fields{"ADDED": "{{ ds }}", "PYTHONHASHSEED": "1"}}), `["2026-01-02","http://mlflow.example.test","task"]`)
}

func TestAnOperatorsInputsGetTheirTypes(t *testing.T) {
	t.Parallel()
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`["kg", "lb"]`)) }))
	defer list.Close()
	k := newTask(t, "def main(**kw): return [kw[name] for name in ('n', 'x', 'text', 'unit')]")
	k.kind = "operator"
	with := func(given fields) fields {
		return fields{"name": "o", "with": given, "script": fields{"root": ".", "file": "task.py", "callable": "main", "inputs": []fields{
			{"name": "n", "type": "integer", "required": true}, {"name": "x", "type": "float", "default": 2},
			{"name": "text", "type": "string", "default": ""}, {"name": "unit", "type": "enum_string_external", "url": list.URL, "default": "kg"},
		}}}
	}
	want(t, k.run(with(fields{"n": "{{ '5' }}", "text": "{{ 7 }}"})), `[5,2.0,"7","kg"]`)
	_ = k.fails(with(fields{"n": "{{ ds }}"}), `with: n: expected a whole number, not "2026-01-02"`)
	_ = k.fails(with(fields{"n": 1, "unit": "oz"}), `"oz" is not one of kg, lb`)
	_ = k.fails(with(fields{"n": 1, "m": 1}), `unknown input "m"`)
	_ = k.fails(with(fields{}), "the input n is missing")
	list.Close()
	want(t, k.run(with(fields{"n": 1, "unit": "oz"})), `[1,2.0,"","oz"]`)
	if !strings.Contains(k.Log(), `"oz" is not checked`) {
		t.Errorf("the log is %s", k.Log())
	}
	k.Provenance.Echoes = func(text string) bool { return text == "oz" }
	_ = k.fails(with(fields{"n": 1, "unit": "oz"}), "cannot be checked")
}
