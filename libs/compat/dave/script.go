package dave

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"github.com/sluice-workflows/sluice/libs/core/operator"
)

const maxCallDepth = 200

// mongoShell stands in for the shell that DAVE gives its metadata to. It only collects documents.
const mongoShell = `
var documents = [], process = {env: {}}, module = {exports: {}};
var db = (() => {
	const ignore = () => ({}), insert = given => { documents = documents.concat(given); return {} };
	const upsert = (filter, given) => insert({...filter, ...(given.$set || given.$setOnInsert || given)});
	const catalogue = {insertOne: insert, insertMany: insert, insert, save: insert, updateOne: upsert, replaceOne: upsert};
	const collection = name => new Proxy(ignore, {
		get: (_, method) => name === "operator_meta" && catalogue[method] || (method === "findOne" ? () => null : ignore),
	});
	const methods = {getSiblingDB: () => database, getCollection: collection};
	const database = new Proxy({}, {get: (_, name) => methods[name] || collection(name)});
	return database;
})();
var print = () => {}, printjson = print, use = print, console = {log: print, info: print, warn: print, error: print};
var NumberInt = Number, NumberLong = Number, NumberDecimal = Number, Double = Number, Int32 = Number, ObjectId = String;
var ISODate = text => text;
`

// bareDocument matches a file that is a value, not a script: JSON, with JavaScript's liberties.
var bareDocument = regexp.MustCompile(`\A(?:\s|//.*|/\*(?s:.*?)\*/)*[\[{]`)

// documentsOf returns what a script inserts into operator_meta. The script can reach no file, network or environment.
func documentsOf(text string) ([]json.RawMessage, *operator.PositionError) {
	if !bareDocument.MatchString(text) {
		return run(text)
	}
	documents, failure := run("db.operator_meta.insert(\n" + strings.TrimRight(text, "; \t\r\n") + "\n)")
	if failure != nil {
		failure.Line-- // for the line that was added
	}
	return documents, failure
}

func run(script string) ([]json.RawMessage, *operator.PositionError) {
	// A source map would be read from this machine's files.
	tree, err := parser.ParseFile(nil, "", script, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, explain(err)
	}
	collected, err := evaluate(tree)
	if err != nil {
		return nil, explain(err)
	}
	var documents []json.RawMessage
	if err := json.Unmarshal([]byte(collected), &documents); err != nil {
		return nil, explain(err)
	}
	return documents, nil
}

func evaluate(tree *ast.Program) (string, error) {
	// In a block of its own, the script may declare the shell's names again, as in `const db = …`.
	tree.Body = []ast.Statement{&ast.BlockStatement{List: tree.Body}}
	program, err := goja.CompileAST(tree, false)
	if err != nil {
		return "", err
	}
	vm := goja.New()
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	vm.SetMaxCallStackSize(maxCallDepth)
	_, err = vm.RunString(mongoShell)
	if err == nil {
		_, err = vm.RunProgram(program)
	}
	if err != nil {
		return "", err
	}
	collected, err := vm.RunString("JSON.stringify(documents)")
	if err != nil {
		return "", err
	}
	return collected.String(), nil
}

// explain gives an error of the parser or the interpreter its position in the script.
func explain(err error) *operator.PositionError {
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		place := list[0].File.Position(list[0].Offset)
		return &operator.PositionError{Line: place.Line, Column: place.Column, Message: list[0].Message}
	}
	if errors.As(err, new(*goja.StackOverflowError)) {
		return unplaced("the script's functions call each other too deeply")
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok || len(thrown.Stack()) == 0 {
		return unplaced("%v", err)
	}
	outermost := thrown.Stack()[len(thrown.Stack())-1].Position()
	return &operator.PositionError{Line: outermost.Line, Column: outermost.Column, Message: thrown.Value().String()}
}

// unplaced is an error of the script as a whole.
func unplaced(format string, args ...any) *operator.PositionError {
	return &operator.PositionError{Message: fmt.Sprintf(format, args...)}
}
