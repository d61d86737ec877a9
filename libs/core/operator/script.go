package operator

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

const (
	scriptPatience = 2 * time.Second
	scriptDepth    = 200
)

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

// A placedError knows its line and column.
type placedError struct {
	line, column int
	message      string
}

func (e *placedError) Error() string { return e.message }

// documentsOf returns what a script inserts into operator_meta. The interpreter has no
// files, network or environment, and a limit on its time.
func documentsOf(text string) (documents []json.RawMessage, err error) {
	if bareDocument.MatchString(text) {
		text = "db.operator_meta.insert(\n" + strings.TrimRight(text, "; \t\r\n") + "\n)"
		defer func() {
			if placed, ok := errors.AsType[*placedError](err); ok {
				placed.line--
			}
		}()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the script cannot be read: %v", cause)
		}
	}()
	// A source map would be read from this machine's files.
	tree, err := parser.ParseFile(nil, "", text, 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		place := list[0].File.Position(list[0].Offset)
		return nil, &placedError{place.Line, place.Column, list[0].Message}
	} else if err != nil {
		return nil, err
	}
	collected, err := evaluate(tree)
	if err != nil {
		return nil, explainScript(err)
	}
	return documents, json.Unmarshal([]byte(collected), &documents)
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
	vm.SetMaxCallStackSize(scriptDepth)
	defer time.AfterFunc(scriptPatience, func() { vm.Interrupt(nil) }).Stop()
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

func explainScript(err error) error {
	if errors.As(err, new(*goja.InterruptedError)) {
		return fmt.Errorf("the script did not end within %s", scriptPatience)
	}
	if errors.As(err, new(*goja.StackOverflowError)) {
		return errors.New("the script's functions call each other too deeply")
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok || len(thrown.Stack()) == 0 {
		return err
	}
	outermost := thrown.Stack()[len(thrown.Stack())-1].Position()
	return &placedError{outermost.Line, outermost.Column, thrown.Value().String()}
}
