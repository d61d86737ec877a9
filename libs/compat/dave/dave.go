// Package dave reads the metadata of operators that were written for DAVE, a tool that runs
// Python blocks on Airflow. Importing it registers the format.
//
// The metadata is a script for MongoDB's shell, so it takes a JavaScript interpreter to read. The gateway
// and `sluice up` read what users deploy, and hold the secret key. So the interpreter runs in a child
// process: the same program, started again under another name, with no environment.
package dave

import (
	"os"
	"regexp"

	"github.com/sluice-workflows/sluice/libs/core/operator"
)

var (
	fileName = regexp.MustCompile(`(?i)\.js(on)?$`)
	keywords = regexp.MustCompile(`\b(operator_meta|op_name|op_params)\b`)
)

func init() {
	if os.Args[0] == interpreterName {
		serve(os.Stdin, os.Stdout)
		os.Exit(0)
	}
	operator.RegisterFormat(&operator.Format{
		MatchesName: fileName.MatchString,
		MatchesText: keywords.MatchString,
		NewReader:   func() operator.Reader { return new(reader) },
	})
}

// A reader starts an interpreter for its first file, and uses it for the rest.
type reader struct{ interpreter *interpreter }

func (r *reader) Read(text string) ([]*operator.Operator, error) {
	if r.interpreter == nil {
		started, err := startInterpreter()
		if err != nil {
			return nil, err
		}
		r.interpreter = started
	}
	documents, err := r.interpreter.evaluate(text)
	if err != nil {
		r.Close() // a script that is over a limit ends the process
		return nil, err
	}
	return operatorsOf(documents)
}

func (r *reader) Close() {
	if r.interpreter != nil {
		r.interpreter.stop()
		r.interpreter = nil
	}
}
