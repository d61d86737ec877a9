package shell

import (
	"os"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// beforeAnd ends the command before an &&, so that its failure counts. Where failures are
// allowed, as after `set +e` or in an `if`, the chain goes on with that command's status and $_.
const beforeAnd = `; _sluice_return $? "$_" `

// testCommands are the commands whose status is the result of a test, and not a failure.
var testCommands = []string{
	"[", "test", "true", "false", "let", "expr", "read", "command", "type", "which", "hash", "id", "getent",
	"grep", "egrep", "fgrep", "zgrep", "rg", "cmp", "diff", "pgrep", "pidof", "kill", "mountpoint", "ping", "nc", "pg_isready",
}

// jumps are the commands with which a script acts on a status, as in `curl … && break`.
var jumps = []string{"break", "continue", "return", "exit"}

// checkChains makes `cd missing && make` fail a script, where bash would go on to its next
// line. A chain that tests something, as `[ -f x ] && rm x` does, is left alone.
func checkChains(script *syntax.File) (insertions []insertion) {
	functions := declaredFunctions(script)
	inChain := map[*syntax.Stmt]bool{}
	for node := range syntax.Preorder(script) {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		if pair, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
			inChain[pair.X] = true
		}
		if !inChain[statement] && !statement.Background {
			insertions = append(insertions, checkChain(statement, functions)...)
		}
	}
	return insertions
}

// checkChain walks a chain from its end. A command before an || or a jump counts as tested, and is left alone.
func checkChain(chain *syntax.Stmt, functions []string) (insertions []insertion) {
	for link := asAnd(chain); link != nil && !actsOnStatus(link.Y); link = asAnd(link.X) {
		if !isTest(link.X, functions) {
			insertions = append(insertions, insertion{link.OpPos.Offset(), beforeAnd})
		}
	}
	return insertions
}

func asAnd(statement *syntax.Stmt) *syntax.BinaryCmd {
	pair, ok := statement.Cmd.(*syntax.BinaryCmd)
	if ok && pair.Op == syntax.AndStmt {
		return pair
	}
	return nil
}

// actsOnStatus reports whether a command jumps, or sets a flag such as ok=1.
func actsOnStatus(statement *syntax.Stmt) bool {
	for node := range syntax.Preorder(statement) {
		call, ok := node.(*syntax.CallExpr)
		if ok && (setsFlag(call) || slices.Contains(jumps, commandName(call))) {
			return true
		}
	}
	return false
}

func setsFlag(call *syntax.CallExpr) bool {
	return len(call.Args) == 0 && call.Assigns[0].Value != nil && call.Assigns[0].Value.Lit() != ""
}

// isTest reports whether the last command of a statement may be a test. That includes the script's own functions,
// a command in a variable, and a command whose errors are discarded.
func isTest(statement *syntax.Stmt, functions []string) bool {
	if statement.Negated || discardsErrors(statement.Redirs) {
		return true
	}
	switch command := statement.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		return true
	case *syntax.BinaryCmd:
		return isTest(command.Y, functions)
	case *syntax.Block:
		return endsInTest(command.Stmts, functions)
	case *syntax.Subshell:
		return endsInTest(command.Stmts, functions)
	case *syntax.CallExpr:
		name := commandName(command)
		isVariable := len(command.Args) == 1 && name == ""
		return isVariable || slices.Contains(testCommands, path.Base(name)) || slices.Contains(functions, name)
	default:
		return false
	}
}

func endsInTest(statements []*syntax.Stmt, functions []string) bool {
	return len(statements) > 0 && isTest(statements[len(statements)-1], functions)
}

// discardsErrors reports whether redirections send standard error to /dev/null.
func discardsErrors(redirects []*syntax.Redirect) bool {
	discardsOutput := false
	for _, redirect := range redirects {
		target := redirect.Word.Lit()
		ofErrors := redirect.Op == syntax.RdrAll || redirect.N != nil && redirect.N.Value == "2"
		if ofErrors {
			return target == os.DevNull || target == "1" && discardsOutput
		}
		discardsOutput = discardsOutput || redirect.Op == syntax.RdrOut && target == os.DevNull
	}
	return false
}

func declaredFunctions(script *syntax.File) (names []string) {
	for node := range syntax.Preorder(script) {
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			names = append(names, function.Name.Value)
		}
	}
	return names
}

// commandName is empty for an assignment, and for a name that is quoted or holds a variable.
func commandName(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}
