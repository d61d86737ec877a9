package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/variable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// system is the section of the pages about the deployment itself.
const system = "System"

func servicesPage(v *visit) (*view, error) {
	services, err := v.client.Services(v.ctx)
	return show("services", system, "Services", data{"Services": services}).following(""), err
}

func poolsPage(v *visit) (*view, error) {
	list, err := v.client.Pools(v.ctx)
	return show("pools", system, "Pools", data{"List": list}).following(""), err
}

func changePool(v *visit) (*view, error) {
	done := redirect("/pools")
	name := strings.TrimSpace(v.Value("name"))
	if v.Has("delete") {
		return done, v.client.DeletePool(v.ctx, name)
	}
	slots, err := strconv.Atoi(v.Value("slots"))
	if err != nil {
		return nil, refusal(http.StatusUnprocessableEntity, "Slots must be a whole number.")
	}
	settings := api.PoolSettings{Slots: slots}
	if v.Has("doc") {
		settings.Doc = new(v.Value("doc"))
	}
	_, err = v.client.SetPool(v.ctx, name, settings)
	return done, err
}

// variablesPage fills its form with the variable that is being changed, unless that has a secret.
func variablesPage(v *visit) (*view, error) {
	list, err := v.client.Variables(v.ctx)
	if err != nil {
		return nil, err
	}
	var edited api.Variable
	for _, listed := range list.Variables {
		if listed.Name == v.Value("edit") {
			edited = listed
		}
	}
	value := field{Name: "value", Label: "Value", Kind: "code", Help: "A name with password, secret, token or the like in it makes the value write-only."}
	value.Required = edited.Hidden
	if !edited.Hidden {
		value.Value = text(edited.Value)
	}
	if _, secret := (variable.Variable{Name: v.Value("name"), Value: v.Value("value")}).Public(); !secret {
		value.Value = v.ValueOr(value.Name, value.Value)
	} else {
		value.Required = true
	}
	fields := v.asSent([]field{{Name: "name", Label: "Name", Value: edited.Name, Required: true}, {Name: "description", Label: "Description", Value: edited.Description}})
	return show("variables", system, "Variables", data{"Variables": paginate(list.Variables, v.number("from"), pageSize), "Fields": append(fields, value)}), nil
}

func changeVariable(v *visit) (_ *view, err error) {
	if name := strings.TrimSpace(v.Value("name")); v.Has("delete") {
		err = v.client.DeleteVariable(v.ctx, name)
	} else {
		_, err = v.client.PutVariable(v.ctx, name, v.Value("value"), v.Value("description"))
	}
	return redirect("/variables"), err
}

func deadLettersPage(v *visit) (*view, error) {
	from := min(v.number("from"), 99_000)
	list, err := v.client.DeadLetters(v.ctx, from+pageSize+1)
	if err != nil {
		return nil, err
	}
	return show("dead-letters", system, "Dead letters", data{"Letters": paginate(list.DeadLetters, from, pageSize)}).following(""), nil
}

func deadLetterPage(v *visit) (*view, error) {
	letter, err := v.client.DeadLetter(v.ctx, v.ID())
	return show("dead-letter", system, "Dead letter", data{"Letter": letter}), err
}

func settleDeadLetter(v *visit) (*view, error) {
	if v.Has("delete") {
		return redirect("/dead-letters"), v.client.DeleteDeadLetter(v.ctx, v.ID())
	}
	return redirect("/dead-letters"), v.client.Replay(v.ctx, v.ID())
}
