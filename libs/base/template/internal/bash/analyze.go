package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is what stands immediately around a value.
type quoting int

const (
	// unplaced is a value that the analyzer did not find in any place that it knows.
	unplaced quoting = iota
	bare
	singleQuotes
	doubleQuotes
	dollarQuotes
	comment
	hereDocument
	quotedHereDocument
)

// A position is all that decides how a value is written.
type position struct {
	quoting quoting
	// arithmetic is set where bash evaluates the text as a sum, which can run commands.
	arithmetic bool
	// reread, if not empty, names a place where the text is read again after its quotes are gone.
	reread string
	// inFormat is set in printf's format.
	inFormat bool
	// inExpansion is set inside ${…}, where bash's handling of $'…' is not reliable.
	inExpansion bool
	// enclosed is set inside backticks or a here-document, which bash scans before it parses them.
	enclosed bool
	// refusal, if not empty, says why this value cannot stand here.
	refusal string
	depth   int
}

// An analyzer finds the position of each marker.
type analyzer struct {
	parts     []Part
	positions []position
	tooDeep   bool
}

func (s *analyzer) record(text string, at position) {
	if strings.Contains(text, markerStart) {
		for _, i := range markedParts(text) {
			s.positions[i] = at
		}
	}
}

func (s *analyzer) children(parent syntax.Node, at position) {
	syntax.Walk(parent, func(node syntax.Node) bool {
		if node != parent && node != nil {
			s.walk(node, at)
		}
		return node == parent
	})
}

// The nodes that the parser leaves out are typed nil pointers, so each kind has a helper.
func (s *analyzer) word(w *syntax.Word, at position) {
	if w != nil {
		s.children(w, at)
	}
}

func (s *analyzer) arithmetic(e syntax.ArithmExpr, at position) {
	at.arithmetic = true
	if e != nil {
		s.walk(e, at)
	}
}

func (at position) quoted(q quoting) position {
	at.quoting = q
	return at
}

func (at position) rereadBy(place string) position {
	at.reread = place
	return at
}

// commands is the position at the start of the commands in $(…) or the like.
func (at position) commands() position {
	if at.arithmetic {
		at.arithmetic = false
		at.reread = "in a command whose output is arithmetic"
	}
	return at.quoted(bare)
}

func (s *analyzer) walk(node syntax.Node, at position) {
	at.depth++
	if at.depth > maxDepth {
		s.tooDeep = true
		return
	}
	switch n := node.(type) {
	case *syntax.File, *syntax.ProcSubst:
		s.children(n, at.commands())
	case *syntax.CmdSubst:
		at.enclosed = at.enclosed || n.Backquotes
		s.children(n, at.commands())
	case *syntax.Lit:
		s.record(n.Value, at)
	case *syntax.Comment:
		s.record(n.Text, position{quoting: comment})
	case *syntax.SglQuoted:
		at.quoting = singleQuotes
		if n.Dollar {
			at.quoting = dollarQuotes
		}
		s.record(n.Value, at)
	case *syntax.DblQuoted:
		s.children(n, at.quoted(doubleQuotes))
	case *syntax.ExtGlob:
		s.record(n.Pattern.Value, at.rereadBy("in an extended pattern"))
	case *syntax.ParamExp:
		s.expansion(n, at)
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		at.arithmetic = true
		s.children(n, at.quoted(bare))
	case *syntax.BinaryTest:
		at.arithmetic = at.arithmetic || slices.Contains(numericTests, n.Op)
		s.children(n, at)
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
			at = at.rereadBy(asName)
		}
		s.children(n, at)
	case *syntax.Assign:
		s.assignment(n, at)
	case *syntax.ArrayElem:
		s.children(n, at)
		s.arithmetic(n.Index, at)
	case *syntax.DeclClause:
		s.declaration(n, at)
	case *syntax.CallExpr:
		s.call(n, at)
	case *syntax.Stmt:
		s.statement(n, at)
	case *syntax.FuncDecl:
		s.walk(n.Body, at)
	case *syntax.WordIter:
		for _, item := range n.Items {
			s.word(item, at)
		}
	default:
		s.children(n, at)
	}
}

const asName = "where bash takes a variable's name"

var numericTests = []syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}

func (s *analyzer) expansion(n *syntax.ParamExp, at position) {
	at.inExpansion = true
	at.quoting = bare
	s.arithmetic(n.Index, at)
	if n.Slice != nil {
		s.arithmetic(n.Slice.Offset, at)
		s.arithmetic(n.Slice.Length, at)
	}
	if n.Repl != nil {
		s.word(n.Repl.Orig, at)
		s.word(n.Repl.With, at)
	}
	if n.Exp != nil && n.Exp.Op != syntax.OtherParamOps {
		s.word(n.Exp.Word, at)
	}
}

func (s *analyzer) assignment(n *syntax.Assign, at position) {
	s.arithmetic(n.Index, at)
	s.word(n.Value, at)
	if n.Array != nil {
		s.walk(n.Array, at)
	}
}

func (s *analyzer) statement(n *syntax.Stmt, at position) {
	for i := range n.Comments {
		s.walk(&n.Comments[i], at)
	}
	const givenToShell = "in a script that is given to another shell"
	if pipe, ok := n.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) && s.readsScript(pipe.Y.Cmd) {
		s.walk(pipe.X, at.rereadBy(givenToShell))
		s.walk(pipe.Y, at)
	} else if n.Cmd != nil {
		s.walk(n.Cmd, at)
	}
	for _, redirect := range n.Redirs {
		input := at
		if s.readsScript(n.Cmd) {
			input = at.rereadBy(givenToShell)
		}
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			s.hereDocument(redirect, input)
		case syntax.WordHdoc:
			s.word(redirect.Word, input)
		case syntax.DplOut, syntax.DplIn:
			// Bash expands the word after >& a second time when it is not a number.
			s.word(redirect.Word, at.rereadBy("after "+redirect.Op.String()))
		default:
			s.word(redirect.Word, at)
		}
	}
}

func isQuoted(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	case *syntax.Lit:
		return strings.Contains(strings.ReplaceAll(part.Value, "\\\n", ""), `\`)
	default:
		return false
	}
}

func (s *analyzer) hereDocument(n *syntax.Redirect, at position) {
	if n.Hdoc == nil {
		return
	}
	if at.enclosed {
		at = at.rereadBy("in a here-document inside backticks or another here-document")
	}
	at.enclosed = true
	if !slices.ContainsFunc(n.Word.Parts, isQuoted) {
		s.word(n.Hdoc, at.quoted(hereDocument))
		return
	}
	if len(n.Word.Parts) > 1 {
		// The parser and bash can disagree on such a document's lines.
		at.refusal = "a value cannot stand in a here-document whose delimiter is only partly in quotes"
		s.word(n.Hdoc, at.quoted(quotedHereDocument))
		return
	}
	// Nothing can be escaped in this kind, so a value goes in as it is, or not at all.
	for line := range strings.Lines(n.Hdoc.Lit()) {
		if !strings.Contains(line, markerStart) {
			continue
		}
		here := at.quoted(quotedHereDocument)
		if n.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		for own := range strings.Lines(s.fill(line)) {
			// Inside $(…), bash also ends at a line that only starts with the delimiter.
			if strings.HasPrefix(strings.ReplaceAll(own, `\`, ""), strings.ReplaceAll(s.unquoted(n.Word), `\`, "")) {
				here.refusal = "a line of this value would end the here-document; choose another delimiter, or one without quotes"
			} else if n.Op == syntax.DashHdoc && own[0] == '\t' {
				here.refusal = "<<- would strip a tab from this value; use << instead"
			}
		}
		s.record(line, here)
	}
}
