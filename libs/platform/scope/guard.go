package scope

import (
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/variable"
)

// A Masker keeps some secrets out of logs and errors, and some out of data too.
type Masker interface {
	Hide(secrets ...string)
	KeepOutOfOutput(secrets ...string)
	Conceal(secrets ...string)
}

// GuardVariables tells masker the secrets of each variable that is read in c.
func GuardVariables(c *template.Context, masker Masker) {
	lookup := c.Variable
	c.Variable = func(name string) (string, bool, error) {
		value, found, err := lookup(name)
		read := variable.Variable{Name: name, Value: value}
		masker.Hide(read.Secrets()...)
		masker.KeepOutOfOutput(read.Credentials()...)
		masker.Conceal(read.Credentials()...)
		return value, found, err
	}
}
