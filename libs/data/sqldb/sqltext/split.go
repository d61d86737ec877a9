package sqltext

import (
	"slices"
	"strings"
)

// split cuts tokens into what is sent at one time. Empty statements are dropped.
func (s *Syntax) split(all tokens) (statements []tokens) {
	if !s.Batches {
		return s.splitAtSemicolons(all)
	}
	start := 0
	for i := range len(all) + 1 {
		endsBatch := i == len(all) || all.isBatchSeparator(i)
		if !endsBatch {
			continue
		}
		if batch := all[start:i]; mustStayWhole(batch) {
			statements = append(statements, batch)
		} else {
			statements = append(statements, s.splitAtSemicolons(batch)...)
		}
		start = i + 1
	}
	return statements
}

// isBatchSeparator reports whether the token at i is a GO on a line of its own.
func (ts tokens) isBatchSeparator(i int) bool {
	startsLine := i == 0 || strings.Contains(ts[i].gap, "\n")
	endsLine := i == len(ts)-1 || strings.Contains(ts[i+1].gap, "\n")
	return ts[i].is("go") && startsLine && endsLine
}

// mustStayWhole reports whether a batch has a variable, a block, a branch or a routine.
func mustStayWhole(batch tokens) bool {
	for i, t := range batch {
		isBranch := t.is("if") && !batch.at(i-1).is("table", "view", "index")
		isBlock := t.is("begin") && !batch.at(i+1).is("tran", "transaction")
		if t.is("declare", "while", "goto", "return") || isBranch || isBlock {
			return true
		}
	}
	return isCompound(batch)
}

// isCompound reports whether the tokens start a statement that may contain other statements.
func isCompound(ts tokens) bool {
	if !ts.at(0).is("create", "alter") {
		return ts.at(0).is("begin") && ts.at(1).is("not") && ts.at(2).is("atomic")
	}
	end := slices.IndexFunc(ts, func(t token) bool { return t.is(";", "as", "table", "view", "index") })
	if end >= 0 {
		ts = ts[:end]
	}
	return ts.outermost("trigger", "procedure", "proc", "function", "event") >= 0
}

func (s *Syntax) splitAtSemicolons(all tokens) (statements []tokens) {
	endOf := statementEnd
	if s.postgres {
		endOf = postgresStatementEnd
	}
	for len(all) > 0 {
		end := endOf(all)
		if end > 0 {
			statements = append(statements, all[:end])
		}
		all = all[min(end+1, len(all)):]
	}
	return statements
}

func statementEnd(ts tokens) int {
	compound, blocks := isCompound(ts), 0
	for i, t := range ts {
		switch {
		case t.is(";") && blocks <= 0:
			return i
		case !compound || ts.at(i-1).is("."):
		case t.is("begin"), t.is("case") && !ts.at(i-1).is("end"):
			blocks++
		case t.is("end") && !ts.at(i+1).is("if", "loop", "while", "repeat", "for"):
			blocks--
		}
	}
	return len(ts)
}

// postgresStatementEnd passes over the semicolons within brackets (a rule's actions) or a
// BEGIN ATOMIC body. Any other routine's body is a string.
func postgresStatementEnd(ts tokens) int {
	brackets, blocks := 0, 0
	for i, t := range ts {
		switch {
		case t.is("("):
			brackets++
		case t.is(")"):
			brackets--
		case t.is("atomic") && ts.at(i-1).is("begin"), t.is("case") && blocks > 0:
			blocks++
		case t.is("end") && blocks > 0:
			blocks--
		case t.is(";") && brackets <= 0 && blocks == 0:
			return i
		}
	}
	return len(ts)
}
