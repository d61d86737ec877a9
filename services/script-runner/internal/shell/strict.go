package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// failedLinePrefix starts the text on standard error with which a script tells where it failed.
const failedLinePrefix = "sluice: the script failed at line "

// strictPrelude makes a failing line, pipe or command substitution end the script. It is one
// line, so that the script's own lines keep their numbers. `set +e` turns all of it off.
//
// Bash forgets the status of a substitution that is an argument, as in `echo $(false)`. So a
// subshell that fails also signals the script. One that SIGPIPE ended (141) does not, since
// its reader may have had enough: see allowClosedPipes.
const strictPrelude = `set -eE -o pipefail; shopt -s inherit_errexit 2>/dev/null || :; ` +
	`_sluice_failed() { if [[ $- != *e* ]]; then :; ` +
	`elif ((BASH_SUBSHELL == 0)); then echo "` + failedLinePrefix + `$2" >&2; ` +
	`elif (($1 != 141)); then kill -USR2 $$ 2>/dev/null || :; fi; }; ` +
	`trap '_sluice_failed $? $LINENO' ERR; ` +
	`trap '_sluice_status=$?; [[ $- != *e* ]] || exit $((_sluice_status ? _sluice_status : 1))' USR2; ` +
	`_sluice_return() { return "$1"; }; `

// The text around each command that writes to a pipe.
const (
	beforeWriter = `{ trap '(($? != 141)) || exit 0' EXIT; ( `
	afterWriter  = ` ); } `
)

// An insertion is text to add to a script.
type insertion struct {
	offset uint
	text   string
}

// makeStrict rewrites the commands that strictPrelude alone would judge wrongly. A script that cannot be parsed is left for bash to judge.
func makeStrict(script string) string {
	if !mayNeedRewrite(script) {
		return script
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script
	}
	insertions := slices.Concat(checkJobs(parsed), allowIdioms(parsed), allowClosedPipes(parsed), checkChains(parsed))
	return insertAll(script, insertions)
}

// mayNeedRewrite is a quick test, so that a plain command need not be parsed.
func mayNeedRewrite(script string) bool {
	return slices.ContainsFunc([]string{"|", "&", "((", "let ", "<<"}, func(sign string) bool { return strings.Contains(script, sign) })
}

// allowClosedPipes lets a command succeed if SIGPIPE ended it, which only means that its reader
// had enough. Under pipefail alone, `seq 1000000 | head -1` would fail, and `if ls | grep -q x`
// would be false by chance.
func allowClosedPipes(script *syntax.File) (insertions []insertion) {
	for node := range syntax.Preorder(script) {
		pipe := asPipe(node)
		if pipe == nil {
			continue
		}
		writer := pipe.X
		if earlier := asPipe(writer.Cmd); earlier != nil {
			writer = earlier.Y
		}
		if writer.Cmd != nil && !listsShellState(writer) {
			insertions = append(insertions, insertion{startOf(writer), beforeWriter}, insertion{pipe.OpPos.Offset(), afterWriter})
		}
	}
	return insertions
}

func asPipe(node syntax.Node) *syntax.BinaryCmd {
	pair, ok := node.(*syntax.BinaryCmd)
	if ok && (pair.Op == syntax.Pipe || pair.Op == syntax.PipeAll) {
		return pair
	}
	return nil
}

// startOf is where a command begins, after any ! that negates its whole pipeline.
func startOf(statement *syntax.Stmt) uint {
	start := statement.Cmd.Pos().Offset()
	if len(statement.Redirs) > 0 {
		return min(start, statement.Redirs[0].Pos().Offset())
	}
	return start
}

// listsShellState reports whether a command prints what a further subshell would not have.
func listsShellState(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && slices.Contains([]string{"jobs", "trap"}, commandName(call))
}

func insertAll(script string, insertions []insertion) string {
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var result strings.Builder
	var copied uint
	for _, next := range insertions {
		result.WriteString(script[copied:next.offset])
		result.WriteString(next.text)
		copied = next.offset
	}
	result.WriteString(script[copied:])
	return result.String()
}
