package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// afterIdiom is appended to a command so that `set -e` ignores its status, which is otherwise unchanged.
const afterIdiom = ` && : `

// allowIdioms lets a script go on after two commands that exit with 1 although they succeeded: a counter that
// starts from 0, as in ((n++)), and a read -d of a whole here-document.
func allowIdioms(script *syntax.File) (insertions []insertion) {
	for node := range syntax.Preorder(script) {
		statement, ok := node.(*syntax.Stmt)
		if ok && (isCount(statement.Cmd) || readsWholeDocument(statement)) {
			insertions = append(insertions, insertion{endOnItsLine(statement), afterIdiom})
		}
	}
	return insertions
}

func isCount(command syntax.Command) bool {
	var expression syntax.ArithmExpr
	switch command := command.(type) {
	case *syntax.ArithmCmd:
		expression = command.X
	case *syntax.LetClause:
		expression = command.Exprs[len(command.Exprs)-1]
	}
	step, ok := expression.(*syntax.UnaryArithm)
	return ok && (step.Op == syntax.Inc || step.Op == syntax.Dec)
}

func readsWholeDocument(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || commandName(call) != "read" {
		return false
	}
	setsDelimiter := slices.ContainsFunc(call.Args, func(word *syntax.Word) bool { return word.Lit() == "-d" || word.Lit() == "-rd" })
	return setsDelimiter && slices.ContainsFunc(statement.Redirs, func(redirect *syntax.Redirect) bool { return redirect.Hdoc != nil })
}

// endOnItsLine is where a command ends, before the text of any here-document.
func endOnItsLine(statement *syntax.Stmt) uint {
	end := statement.Cmd.End().Offset()
	for _, redirect := range statement.Redirs {
		end = max(end, redirect.Word.End().Offset())
	}
	return end
}
