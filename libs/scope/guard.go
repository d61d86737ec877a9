package scope

import (
	"github.com/sluice-workflows/sluice/libs/template"
	"github.com/sluice-workflows/sluice/libs/variable"
)

// GuardVariables calls guard with the secrets of each variable that is read in c.
func GuardVariables(c *template.Context, guard func(secrets ...string)) {
	lookup := c.Variable
	c.Variable = func(name string) (string, bool, error) {
		value, found, err := lookup(name)
		guard(variable.Variable{Name: name, Value: value}.Secrets()...)
		return value, found, err
	}
}
