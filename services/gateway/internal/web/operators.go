package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

func operatorsPage(v *visit) (*view, error) {
	list, err := v.client.Operators(v.ctx, false)
	if err != nil {
		return nil, err
	}
	matches := func(texts ...string) bool {
		return strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(v.Value("search")))
	}
	custom := slices.DeleteFunc(list.Operators, func(o *operator.Operator) bool { return !matches(o.Name, o.Title, o.Description, o.Type, o.PoweredBy) })
	slices.SortStableFunc(custom, func(a, b *operator.Operator) int { return cmp.Compare(a.Type, b.Type) })
	builtIn := shelves(func(t *tasks.Type) bool { return matches(t.Name, t.Doc) })
	return show("operators", "Operators", "Operators", data{"Custom": custom, "BuiltIn": builtIn}), nil
}

// A shelf is the built-in types that are for one kind of work.
type shelf struct {
	Name  string
	Types []*tasks.Type
}

// shelves leaves out `operator`, for which the custom operators themselves stand.
func shelves(wanted func(*tasks.Type) bool) []shelf {
	all := []shelf{{Name: "Data"}, {Name: "Code"}, {Name: "Sensors"}, {Name: "Messages"}, {Name: "Control flow"}}
	for _, t := range tasks.Public() {
		on := &all[0]
		switch {
		case t == tasks.Of[tasks.Operator]() || !wanted(t):
			continue
		case t.Sensor:
			on = &all[2]
		case t.Queue == tasks.ScriptQueue:
			on = &all[1]
		case t.Queue == tasks.NotifyQueue:
			on = &all[3]
		case t.Queue == "":
			on = &all[4]
		}
		on.Types = append(on.Types, t)
	}
	return slices.DeleteFunc(all, func(s shelf) bool { return len(s.Types) == 0 })
}

func operatorPage(v *visit) (*view, error) {
	list, err := v.client.Operators(v.ctx, true)
	if err != nil {
		return nil, err
	}
	o := operator.Catalogue(list.Operators).Named(v.ID())
	if o == nil {
		return nil, refusal(http.StatusNotFound, "There is no operator %q.", v.ID())
	}
	return show("operator", "Operators", o.Title, data{"Operator": o}), nil
}

func typePage(v *visit) (*view, error) {
	kind := tasks.Named(v.ID())
	if kind == nil || kind.Internal {
		return nil, refusal(http.StatusNotFound, "There is no task type %q.", v.ID())
	}
	return show("type", "Operators", kind.Name, data{"Type": kind}), nil
}

const (
	// valuesMemory spares an outside service a request for each key that is pressed in the builder.
	valuesMemory   = time.Minute
	valuesPatience = 3 * time.Second
)

type fetchedValues struct {
	values []string
	at     time.Time
}

// externalValues is nil if the list cannot be had.
func (v *visit) externalValues(operator, input string) []string {
	key := [2]string{operator, input}
	if known, ok := v.fetched.Load(key); ok && time.Since(known.(fetchedValues).at) < valuesMemory {
		return known.(fetchedValues).values
	}
	ctx, cancel := context.WithTimeout(v.ctx, valuesPatience)
	defer cancel()
	fetched := fetchedValues{at: time.Now()}
	if list, err := v.client.InputValues(ctx, operator, input); err == nil {
		fetched.values = list.Values
	}
	v.fetched.Store(key, fetched)
	return fetched.values
}
