package template_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// In these scripts @ is the value. Each prints what is given, with the value in place of @.
var shellPlaces = [][2]string{
	{`show @`, "<@>"},
	{`show a@b@@ c`, "<a@b@@><c>"},
	{`show "a @ $HOME@"`, "<a @ home@>"},
	{`show 'a @ \@'`, `<a @ \@>`},
	{`show $'\t@\x4@'`, "<\t@\x04@>"},
	{`show "$@" \$@ "\\@"`, `<$@><$@><\@>`},
	{`show {a,@} $HOME@`, "<a><@><home@>"},
	{`x=@; a=(@ "@"); export y=@; show "$x" "${a[0]}" "${a[1]}" "$y"`, "<@><@><@><@>"},
	{`show "$(show @ "@" '@')"`, "<<@><@><@>>"},
	{"x=`show @ \"@\" '@'`; show \"$x\"", "<<@><@><@>>"},
	{"show \"`show @ '@'`\"", "<<@><@>>"},
	{"x=`y=\\`show @\\`; show \"$y\"`; show \"$x\"", "<<<@>>>"},
	{"show \"`show \\\"a@\\\"`\"", "<<a@>>"},
	{`g() { local x=@; declare -a y=(@ "@"); show "$x" "${y[0]}" "${y[1]}"; }; g`, "<@><@><@>"},
	{`x=@ printenv x; show $"@" ~@`, "@\n<@><~@>"},
	{"show a\\\n@ # b \\\nshow @", "<a@><@>"},
	{"cat <<E\\\nOF; cat <<B\n@\nEOF\na\\\n@\nB", "@\na@\n"},
	{`cat <(show @); cat <<< @`, "<@>@\n"},
	{"# @\nshow a # '@\n{ # @\n show b\n # @\n}\ncase a in # @\n a) ;; # @\nesac\na=( # @\n 1 # @\n) # @", "<a><b>"},
	{`case @ in x@) ;; @) show yes;; esac; [[ @ == @ && x@ =~ ^x@$ ]] && show yes`, "<yes><yes>"},
	{`f() { for w in @; do show "$w"; done; }; f`, "<@>"},
	{`bash -c 'printf "<%s>" "$1"' name @`, "<@>"},
	{"cat <<EOF\n@\nE@ $HOME@ \"@\" '@' \\$@\nEOF\nshow end", "@\nE@ home@ \"@\" '@' $@\n<end>"},
	{"cat <<-EOF\n\t@\n\tEOF", "@\n"},
	{"cat <<EOF\n$(show @ \"@\") `show @`\nEOF", "<@><@> <@>\n"},
	{"show \"$(cat <<EOF\n@\n.\nEOF\n)\"", "<@\n.>"},
}

// These places take only some values.
var choosyShellPlaces = [][2]string{
	{"cat <<'EOF'\n@\nE@ $x\nEOF\nshow end", "@\nE@ $x\n<end>"},
	{"cat <<'EOF'\na\\\n@\nEOF", "a\\\n@\n"},
	{"cat <<-\"EOF\"\n\t@\n\tEOF", "@\n"},
	{"show \"$(cat <<\\EOF\n@\n.\nEOF\n)\"", "<@\n.>"},
	{"x=`cat <<EOF\n@.\nEOF\n`; show \"$x\"", "<@.>"},
	{`show ${unset:-@} "${unset:-@}" "${unset:-"@"}" "${HOME/home/@}"`, "<@><@><@><@>"},
	{"cat <<EOF\n${unset:-@}\nEOF", "@\n"},
	{`eval show @ "'@'"; sh -ec 'printf "<%s>" @'`, "<@><@><@>"},
	{"bash <<EOF\nprintf '<%s>' @\nEOF", "<@>"},
	{`printf "<@>"`, "<@>"},
}

var hostile = []string{
	"", " ", "\n", "\t", "\r", "'", `"`, "`", `\`, "$", "$(", ")", "(", "${", "}", "{", "*", "?", "[", "]", "~", "!", "#", "&", ";", "|", "<", ">",
	"=", ",", "%", "-", "a", "1", "é", "\x01", "\x7f", "\xff", "\uE0000\uE001", "EOF", "OF", "\nEOF\n", "\nEOF)", "\\\n",
	"$(touch made)", "`touch made`", "; touch made;", "\ntouch made\n", "x[$(touch made)]", "$HOME",
}

func shell(script, value string) (string, error) {
	return parse(strings.ReplaceAll(script, "@", "{{ v }}")).Shell(names("v", value))
}

// runBash returns all that a script prints, and the names of any files that it makes.
func runBash(dir, script string) string {
	command := exec.Command("bash", "--norc", "-c", `show() { printf '<%s>' "$@"; }`+"\n"+script)
	command.Dir = dir
	command.Env = []string{"HOME=home", "PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}
	output, err := command.CombinedOutput()
	if err != nil {
		output = append(output, err.Error()...)
	}
	for _, file := range must(os.ReadDir(dir)) {
		output = append(output, " made "+file.Name()...)
	}
	return string(output)
}

func TestShellKeepsAValueDataInRealBash(t *testing.T) {
	dir := t.TempDir()
	check := func(fatalf func(string, ...any), value string, mayRefuse bool) {
		var scripts, want []string
		for i, place := range append(shellPlaces, choosyShellPlaces...) {
			script, err := shell(place[0], value)
			switch {
			case err == nil:
				scripts = append(scripts, script)
				want = append(want, strings.ReplaceAll(place[1], "@", value))
			case !mayRefuse, i < len(shellPlaces) && !strings.ContainsAny(value, "\x01\x7f"):
				fatalf("%s refuses %q: %v", place[0], value, err)
			}
		}
		if runBash(dir, strings.Join(scripts, "\n")) == strings.Join(want, "") {
			return
		}
		for i, script := range scripts {
			if got := runBash(dir, script); got != want[i] {
				fatalf("%s\nprints %q, not %q", script, got, want[i])
			}
		}
		fatalf("the scripts for %q disturb one another", value)
	}
	check(t.Fatalf, "2026-12-01T05:00:00+01:00", false)
	check(t.Fatalf, "", true)
	rapid.Check(t, func(t *rapid.T) {
		check(t.Fatalf, strings.Join(rapid.SliceOfN(rapid.SampledFrom(hostile), 1, 6).Draw(t, "value"), ""), true)
	})
}

func TestShellTakesOnlyWholeNumbersInArithmetic(t *testing.T) {
	for script, want := range map[string]string{
		`show $((1 - @)) $[@ * 2] $(("@"))`:                            "<3><-4><-2>",
		`x=abcd; a=(p q r); show ${x:@} ${a[@]}`:                       "<cd><q>",
		`a=(p q r); a[@]=z; show ${a[*]}`:                              "<p><z><r>",
		`let x=@; ((x += @)); declare -i y=@; show $x $y`:              "<-4><-2>",
		`[[ @ -lt 0 ]] && for ((i = @; i < 0; i++)); do show $i; done`: "<-2><-1>",
	} {
		if got := runBash(t.TempDir(), must(shell(script, "-2"))); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
		_, err := shell(script, "x[$(touch made)]")
		wantError(t, script, err, template.Runtime, "must be a whole number")
	}
	if got := runBash(t.TempDir(), must(shell(`show {1..@} @>&1`, "2"))); got != "<1><2><2>" {
		t.Errorf("a sequence gives %q", got)
	}
}

func TestShellRefusesWhatCannotBeMadeSafe(t *testing.T) {
	for script, message := range map[string]string{
		"true\n  eval @":              "line 2, column 8: a value in the arguments of eval",
		`command eval "echo @"`:       "arguments of eval",
		`{{ 'eval' }} @`:              "arguments of eval",
		`trap "rm @" EXIT`:            "arguments of trap",
		`sudo /bin/bash -e -c "ls @"`: "script of bash -c",
		`ssh host ls @`:               "arguments of ssh",
		"sh <<'EOF'\nls @\nEOF":       "another shell",
		`echo ls @ | bash`:            "another shell",
		`[[ -v @ ]]`:                  "variable's name",
		`[ -v @ ]`:                    "variable's name",
		`printf -v @ x`:               "variable's name",
		`export @`:                    "variable's name",
		`read @`:                      "arguments of read",
		`declare -a x=@`:              "declare -a",
		`a=([@]=1)`:                   "whole number",
		`echo $(( $(echo @) ))`:       "output is arithmetic",
		`echo >&@`:                    "after >&",
		`ls +(@)`:                     "extended pattern",
		`printf @ a`:                  "part of its format",
		`echo \@`:                     "follow a backslash",
		`echo "\@"`:                   "follow a backslash",
		`echo $@`:                     "follow a $",
		"cat <<EOF\n$@\nEOF":          "follow a $",
		"cat <<a@\nx\na@":             "",
		"cat <<'E'OF\n@ $x\nEOF":      "only partly in quotes",
		"cat <<'x'\na\\\n@\nx":        "would end the here-document",
		`echo ${x:-@}`:                "inside ${…}",
		`@() { :; }`:                  "",
		`echo "@`:                     "does not parse as bash",
		`echo {{ '\x00' }}`:           "NUL",
		"cat <<'x'\n@\nx":             "would end the here-document",
	} {
		_, err := shell(script, "x[$(touch made)]")
		wantError(t, script, err, template.Runtime, message)
	}
}

func TestShellRefusesAScriptThatWouldOverflowTheStack(t *testing.T) {
	for _, unit := range []string{"( ", "$(", "${a:-", "if ", "a|"} {
		_, err := shell(strings.Repeat(unit, 20_000)+"echo @", "a")
		wantError(t, unit, err, template.Runtime, "too deeply")
	}
}

func TestShellLeavesTheAuthorsTextAlone(t *testing.T) {
	if got, err := parse(`echo "unclosed {{ v | raw }}`).Shell(names("v", "$x; y")); got != `echo "unclosed $x; y` {
		t.Errorf("got %q, %v", got, err)
	}
}
