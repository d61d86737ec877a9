package shell_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/shell"
)

func TestAFailureAnywhereFailsTheTask(t *testing.T) {
	for _, command := range []string{
		"cp missing x",
		"cat missing | gzip > backup.gz",
		"echo a | cat missing | gzip | wc -c",
		"cat missing | head -1",
		"x=$(cat missing)",
		"x=$(cat missing; echo rest)",
		"x=`cat missing | sort`",
		`echo "$(cat missing)"`,
		"export X=$(cat missing)",
		"f() { local x=$(cat missing); }; f",
		"for f in $(ls missing); do :; done",
		"sort <(cat missing)",
		"f() { cat missing; echo rest; }; f",
		"( cat missing; echo rest )",
		"{ cat missing; echo rest; } | sort",
		"for f in missing /dev/null; do cat $f; done",
		"cp missing x && echo ok",
		"cd missing && ls && echo ok",
		"true && cat missing | sort && echo ok",
		"[ -d . ] && cp missing x && echo ok",
		"cat missing >/dev/null && echo ok",
		"x=$(cat missing) && y=$x",
		"cd missing &&\n  cat <<EOF\ntext\nEOF",
		"for f in missing /dev/null; do cat $f && echo ok; done",
		"(cd missing && ls; echo rest)",
		"cp missing x & wait",
		"cp missing x &\nsleep 0.1 & # two\nsleep 0.1\nwait",
		"for f in missing /dev/null; do cat $f & done; wait",
		"cat missing; sh -c 'kill -PIPE $$'",
	} {
		_, log, err := run(t, command+"\necho went on")
		if err == nil || !strings.Contains(err.Error(), "missing") || strings.Contains(log, "went on") {
			t.Errorf("%s gives %v, and logs %q", command, err, log)
		}
	}
	if _, _, err := run(t, "sh -c 'kill -PIPE $$'\necho went on"); err == nil {
		t.Error("SIGPIPE outside a pipe is ignored")
	}
}

func TestTheErrorNamesTheLine(t *testing.T) {
	_, _, err := run(t, "echo one | cat\necho cause >&2\nsh -c 'exit 3'\necho four")
	if err == nil || err.Error() != "line 3: exit status 3: cause" {
		t.Errorf("got %v", err)
	}
	if _, _, err := run(t, "(sh -c 'exit 99')\necho went on"); !errors.Is(err, fault.ErrSkip) {
		t.Errorf("99 in a subshell gives %v", err)
	}
}

func TestWhatIsNoFailure(t *testing.T) {
	for command, want := range map[string]string{
		"seq 1000000 | head -1":                                "1",
		"yes | tr y n | head -2 | wc -l | tr -d ' '":           "2",
		"x=$(yes | head -1); echo $x":                          "y",
		"echo `yes | head -1`":                                 "y",
		"echo `echo \\`yes | head -1\\` \\$x | cat`":           "y",
		"f() { yes | head -1; }; f; echo after":                "after",
		"while :; do echo y; done | head -1":                   "y",
		"for i in 1 2; do seq 1000000; done | head -1":         "1",
		"if seq 1000000 | grep -q 1; then echo found; fi":      "found",
		"if ! yes | grep -q y; then :; else echo found; fi":    "found",
		"cat <<EOF | tr a b\né a $(yes | head -1)\nEOF":        "é b y",
		"(echo a; echo b >&2) |& sort |\n tail -1":             "b",
		"2>/dev/null X=1 yes | head -1":                        "y",
		"time yes | head -1":                                   "y",
		"case a in a|b) echo 'x | y';; esac":                   "x | y",
		"sleep 600 & jobs -p | wc -l | tr -d ' '":              "1",
		"n=0; for f in a b; do ((n++)); done; echo $n":         "2",
		"n=0; [ -d . ] && ((n++)); let n--; let n++; echo $n":  "1",
		"n=2; while ((n--)); do echo $n; done":                 "0",
		"read -r -d '' x <<EOF\ntext\nEOF\necho $x":            "text",
		"cat missing | sort || echo handled":                   "handled",
		`if [ -z "$(cat missing)" ]; then echo handled; fi`:    "handled",
		"x=$(cat missing) || true; echo handled":               "handled",
		"echo $(cat missing || echo handled)":                  "handled",
		"set +e; cat missing; echo $(false) $?":                "1",
		"set +e; (set -e; false; echo rest); echo $?":          "1",
		"false & wait $! || echo handled":                      "handled",
		"trap 'echo cleaned' EXIT; yes | head -1; echo $UNSET": "cleaned",
	} {
		if output, log, err := run(t, command); output != `"`+want+`"` || err != nil {
			t.Errorf("%s gives %s, %v, and logs %q", command, output, err, log)
		}
	}
}

func TestAChainThatAsksOrAJobThatWasStoppedIsNoFailure(t *testing.T) {
	for _, command := range []string{
		"[ -f missing ] && rm missing",
		"[[ -f missing ]] && cp missing x && rm missing",
		"cd . && test -f missing && rm missing",
		"((0)) && echo no",
		"echo a | grep -q b && echo no",
		"! true && echo no",
		"command -v missing && missing",
		"ls missing >/dev/null 2>&1 && echo no",
		"ls missing 2>/dev/null && echo no",
		"flag=false; $flag && echo no",
		"has() { [ -f $1 ]; }; has missing && echo no",
		"{ [ -f missing ] || [ -d missing ]; } && echo no",
		"for f in missing /dev/null; do cat $f && echo read && break; done",
		"cat missing && found=1",
		"cp missing x && echo no || echo handled",
		"cp missing x || echo handled && echo ok",
		"if cp missing x && echo no; then exit 1; fi",
		"set +e; sh -c 'exit 3' && echo no && echo no; [ $? = 3 ] || exit 1",
		"ls -d / && cd $_ && [ $PWD = / ]",
		"sleep 600 & kill $!; wait",
		"false & wait || echo handled",
		"false & wait $! || echo handled; wait",
		"true & (true & wait); wait; wait",
		"set -u; wait; cat <<EOF &\ntext\nEOF\nwait",
		"case a in a) true & ;; esac; true &yes | head -1; wait",
	} {
		output, log, err := run(t, command+"\necho went on")
		if output != `"went on"` || err != nil {
			t.Errorf("%s gives %s, %v, and logs %q", command, output, err, log)
		}
	}
}

func TestWithoutStrictOnlyTheLastStatusCounts(t *testing.T) {
	output, err := workertest.NewTask().Run(t.Context(), worker.Handle(shell.Run), `{"command": "false; false | echo done", "strict": false}`)
	if output != `"done"` || err != nil {
		t.Errorf("got %s, %v", output, err)
	}
}
