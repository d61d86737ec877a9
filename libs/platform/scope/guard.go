package scope

import (
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/variable"
)

// A Guardian keeps some secrets out of logs and errors, and some out of data too.
type Guardian interface {
	Hide(secrets ...string)
	Guard(secrets ...string)
	Conceal(secrets ...string)
}

// GuardVariables tells guardian the secrets of each variable that is read in c.
func GuardVariables(c *template.Context, guardian Guardian) {
	lookup := c.Variable
	c.Variable = func(name string) (string, bool, error) {
		value, found, err := lookup(name)
		read := variable.Variable{Name: name, Value: value}
		guardian.Hide(read.Secrets()...)
		guardian.Guard(read.Credentials()...)
		guardian.Conceal(read.Credentials()...)
		return value, found, err
	}
}
