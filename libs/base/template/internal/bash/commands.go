package bash

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file knows the commands that evaluate their arguments or their input.

// declaration walks declare, export and the like, whose options make bash evaluate what is assigned.
func (s *analyzer) declaration(n *syntax.DeclClause, at position) {
	options := ""
	for _, arg := range n.Args {
		inner := at
		inner.arithmetic = at.arithmetic || strings.Contains(options, "i")
		switch {
		case arg.Naked && arg.Value != nil:
			options += strings.TrimPrefix(s.optionIn(arg.Value), "-")
			inner = inner.rereadBy(asName)
		case arg.Array == nil && strings.ContainsAny(options, "aAn"):
			inner = inner.rereadBy("in " + n.Variant.Value + " -" + options)
		}
		s.assignment(arg, inner)
	}
}

func (s *analyzer) optionIn(w *syntax.Word) string {
	if text := s.unquoted(w); strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") {
		return text
	}
	return ""
}

// unquoted returns a word's text with its values, less its quotes and expansions.
func (s *analyzer) unquoted(w *syntax.Word) string {
	var text strings.Builder
	syntax.Walk(w, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(n.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(n.Value)
		case *syntax.Word, *syntax.DblQuoted:
			return true
		}
		return false
	})
	return s.fill(text.String())
}

// fill puts the values in place of their markers, as they are.
func (s *analyzer) fill(text string) string {
	return marker.ReplaceAllStringFunc(text, func(found string) string { return s.parts[markedParts(found)[0]].Text })
}

var (
	shells = []string{"sh", "bash", "dash", "ksh", "zsh", "ash", "su"}
	// wrappers run the command that follows them.
	wrappers = []string{"builtin", "command", "exec", "sudo", "nohup", "env", "timeout", "sshpass"}
	// rereaders take all their arguments for code, or for names, in which an index is code.
	rereaders = []string{
		"eval", "trap", "alias", "ssh", "watch", "read", "unset", "mapfile", "readarray", "compgen", "getopts", "wait",
		"let", "declare", "typeset", "local", "export", "readonly",
	}
)

func (s *analyzer) call(n *syntax.CallExpr, at position) {
	for _, assign := range n.Assigns {
		s.assignment(assign, at)
	}
	var command, previous, shell string
	wrapped := false
	script := false
	formatAt := 1
	for i, arg := range n.Args {
		inner, name := at, path.Base(s.unquoted(arg))
		switch {
		case slices.Contains(rereaders, command):
			inner = at.rereadBy("in the arguments of " + command)
		case previous == "-v" && slices.Contains([]string{"printf", "test", "["}, command):
			inner = at.rereadBy(asName)
			formatAt = i + 1
		case command == "printf" && (i == formatAt || i == formatAt+1 && previous == "--"):
			inner.inFormat = true
		case script && s.optionIn(arg) == "":
			inner = at.rereadBy("in the script of " + shell + " -c")
			script = false
			shell = ""
		case slices.Contains(shells, name):
			shell = name
		case shell != "" && strings.Contains(s.optionIn(arg), "c"):
			script = true
		}
		s.word(arg, inner)
		if i == 0 || wrapped && slices.Contains(rereaders, name) {
			command = name
			wrapped = slices.Contains(wrappers, name)
		}
		previous = s.unquoted(arg)
	}
}

// readsScript reports whether a command takes its standard input for a shell script.
func (s *analyzer) readsScript(command syntax.Command) bool {
	call, ok := command.(*syntax.CallExpr)
	if !ok {
		return false
	}
	reads := false
	for _, arg := range call.Args {
		switch text := s.unquoted(arg); {
		case text == "ssh", reads && text == "-s":
			return true
		case slices.Contains(shells, path.Base(text)):
			reads = true
		case !strings.HasPrefix(text, "-"):
			reads = false
		}
	}
	return reads
}
